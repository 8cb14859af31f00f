import { addressOf, SECRET_KIND } from '../core/address.ts'
import type { Catalog } from '../core/catalog.ts'
import type { BundleGrant, Resource } from '../core/desired-state.ts'
import { maskTokens } from '../core/mask.ts'
import { nameSchemaOf, ownsSecret } from '../declared/check/owned-secret.ts'
import { slugOf } from '../declared/slug.ts'
import type { Project } from '../declared/working-tree.ts'
import type { Candidate, Imported, Skipped } from './candidate.ts'
import { type Draft, draft } from './draft.ts'
import { DryRun } from './dry-run.ts'
import type { Link, Links } from './links.ts'
import { Names, nounOf } from './names.ts'

export interface DeclareOptions {
  project: Project
  catalog: Catalog
  grant: BundleGrant
  /** Addresses that only the ledger knows. */
  reserved?: Iterable<string>
  /** Those of these secrets of the bundle that have a value already. */
  stored?(names: readonly string[]): Promise<string[]>
  /** What is declared already. Without it, ids stay ids. */
  links?: Links
  /** A file that the new declarations take the place of. */
  replaced?: string
}

export interface Declared extends Draft {
  text: string
  resource: Resource
}

/** Declarations that are sure to be valid in the project, for as many of the candidates as can have one. */
export async function declareAll(
  candidates: readonly Candidate[],
  options: DeclareOptions,
): Promise<{ declared: Declared[]; skipped: Skipped[] }> {
  const { project, catalog, grant, replaced } = options
  const dryRun = new DryRun(project, catalog, grant.name, replaced)
  const taken = takenAddresses(options)
  const skipped: Skipped[] = []
  const unlinked = new Set<Candidate>()

  // Leaving one out changes the names and refs of others, so all are drafted again until all can stand.
  for (let remaining = candidates; ; ) {
    const drafts = draftAll(remaining, new Names(taken), unlinked, options)
    const secrets = drafts.flatMap(({ candidate, document, secrets }) => [
      ...secrets.map(({ name }) => name),
      ...(ownsSecret(candidate.kind) ? [String(document.name)] : []),
    ])
    const stored = secrets.length > 0 ? ((await options.stored?.(secrets)) ?? []) : []
    for (const name of stored) taken.push(addressOf(grant.name, SECRET_KIND, name))
    if (stored.length > 0) continue

    const { refused, inCycles, texts, resources } = dryRun.check(drafts.map(({ document }) => document))
    if (refused.size + inCycles.size === 0) {
      const declared = drafts.flatMap((one, index) => {
        const resource = resources.get(one.address)
        return resource ? { ...one, resource, text: texts[index] ?? '' } : []
      })
      return { declared, skipped }
    }
    remaining = remaining.filter((candidate, index) => {
      const reason = refused.get(index) ?? (inCycles.has(index) && unlinked.has(candidate) && 'it is part of a cycle')
      if (reason) skipped.push({ what: candidate.label, reason })
      if (inCycles.has(index)) unlinked.add(candidate)
      return !reason
    })
  }
}

/** What to tell of declarations, given the file that each went into. */
export function reportOn(files: ReadonlyMap<string, readonly Declared[]>): Omit<Imported, 'bundle' | 'skipped'> {
  const all = [...files].flatMap(([file, declared]) => declared.map((one) => ({ ...one, file })))
  const leftOut = (path: string): string =>
    `${path} holds what looks like a credential, so it was not copied and is ignored. Replace that credential, and keep the new one in a secret.`
  return {
    files: [...files.keys()],
    resources: all.map(({ address, candidate: { id }, file, resource }) => ({
      address,
      id,
      file,
      observed: resource.policy.mode === 'observe',
    })),
    secrets: all
      .filter(({ resource }) => resource.policy.mode !== 'observe')
      .flatMap(({ address, secrets }) => secrets.map(({ name, path }) => ({ name, address, path }))),
    notes: all.flatMap(({ address, candidate: { notes = [] }, withheld }) =>
      [...notes, ...withheld.map(leftOut)].map((message) => ({ address, message })),
    ),
  }
}

function takenAddresses({ project: { desired }, reserved = [], replaced }: DeclareOptions): string[] {
  const declared = [...desired.resources.values(), ...desired.secrets.values()].filter(({ file }) => file !== replaced)
  return [...declared.flatMap(({ address, movedFrom }) => [address, movedFrom ?? address]), ...reserved]
}

function draftAll(
  candidates: readonly Candidate[],
  addresses: Names,
  unlinked: ReadonlySet<Candidate>,
  { project: { config }, grant, links: known }: DeclareOptions,
): Draft[] {
  const secrets = addressOf(grant.name, SECRET_KIND, '')
  const names = nameAll(candidates, addresses, secrets)
  const keyOf = (kind: string, id: string): string => `${kind} ${id}`
  const fresh = new Map<string, Link>()
  for (const [{ kind, id, version }, ref] of names) fresh.set(keyOf(kind.name, id), { ref, version })

  const links: Links = (kind, id) => known && (fresh.get(keyOf(kind, id)) ?? known(kind, id))
  const platformOf = (target: string): unknown => config.targets.get(target)?.platform
  const drafting = {
    secretName: (wanted: string) => addresses.like(secrets + wanted).slice(secrets.length),
    mustName: (target: string) =>
      grant.targets.some((other) => other !== target && platformOf(other) === platformOf(target)),
  }
  return candidates.map((candidate) =>
    draft(candidate, names.get(candidate) ?? '', {
      ...drafting,
      links: unlinked.has(candidate) ? () => undefined : links,
    }),
  )
}

/** Those that can keep their own name choose first, so that no numbered copy takes it from them. */
function nameAll(candidates: readonly Candidate[], addresses: Names, secrets: string): Map<Candidate, string> {
  const names = new Map<Candidate, string>()
  const prefixOf = ({ target, kind }: Candidate): string => addressOf(target, kind.name, '')
  const take = (candidate: Candidate, address: string | undefined): void => {
    const name = address?.slice(prefixOf(candidate).length)
    // One that owns a secret gives that its name too.
    if (name && (!ownsSecret(candidate.kind) || addresses.exactly(secrets + name))) names.set(candidate, name)
  }
  for (const candidate of candidates) {
    const { name, kind } = candidate
    const isValid = nameSchemaOf(kind).safeParse(name).success && maskTokens(name) === name
    if (isValid) take(candidate, addresses.exactly(prefixOf(candidate) + name))
  }
  for (const candidate of candidates) {
    const slug = slugOf(maskTokens(candidate.name), nounOf(candidate.kind.name))
    while (!names.has(candidate)) take(candidate, addresses.like(prefixOf(candidate) + slug))
  }
  return names
}
