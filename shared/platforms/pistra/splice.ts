import { type Fields, groupBy, sameJson } from '../../core/data.ts'
import { messageOf, RemoteError } from '../../core/errors.ts'
import { valueAt, withValue } from '../../core/field-path.ts'
import type { Kind, Live, Update, Write } from '../../core/kind.ts'
import { hasStatus, type PistraClient } from './client.ts'
import { entryName, liveEntry, readEntry, withEntry, withoutEntry } from './entry.ts'
import { parseSource, readSource } from './inventory.ts'
import { rewrite } from './yaml-edit.ts'

const MAX_TRIES = 6

interface Spliced {
  before: Fields
  after: Fields
  revision: number
}

/** All of one source's objects and fields go out in one write, which Pistra validates as a whole. */
export const bySource: NonNullable<Kind<PistraClient>['batch']> = {
  key: (spec) => String(spec.source),
  write: writeEntries,
}

async function writeEntries(client: PistraClient, writes: readonly Write[]): Promise<(Live | undefined)[]> {
  const [first] = writes
  if (!first) return []
  const source = String((first.op === 'remove' ? first.live.spec : first.spec).source)
  const moving = writes.flatMap((write) =>
    write.op === 'update' && write.live.spec.source !== source ? write.live : [],
  )
  const staying = writes.flatMap((write) =>
    write.op !== 'create' && write.live.spec.source === source ? write.live : [],
  )

  // Pistra refuses an entry that is in two sources even for a moment, so a move deletes first.
  const lifted = new Map<string, Fields[]>()
  try {
    for (const [origin, entries] of groupBy(moving, (live) => String(live.spec.source))) {
      const specs = entries.map((live) => live.spec)
      const { before } = await splice(client, origin, entries, (document) => specs.reduce(withoutEntry, document))
      lifted.set(
        origin,
        specs.map((spec) => readEntry(before, spec)).filter((entry) => entry !== undefined),
      )
    }
    const { after, revision } = await splice(client, source, staying, (document) => writes.reduce(applyWrite, document))
    return writes.map((write) =>
      write.op === 'remove' ? undefined : liveEntry(readEntry(after, write.spec) ?? write.spec, revision),
    )
  } catch (error) {
    throw await putBack(client, lifted, error)
  }
}

/** Read, edit, and compare-and-swap; again from the top when another writer got in between. */
async function splice(
  client: PistraClient,
  name: string,
  seen: readonly Live[],
  edit: (document: Fields) => Fields,
): Promise<Spliced> {
  const floor = seen.reduce((highest, live) => Math.max(highest, live.revision ?? 0), 0)
  for (let tries = 1; ; tries++) {
    const stored = await readSource(client, name, floor)
    const { revision = 0 } = stored ?? {}
    const yaml = parseSource(name, stored)
    const before = yaml.document
    const after = edit(before)
    if (sameJson(before, after)) return { before, after, revision }
    try {
      return { before, after, revision: await client.putSource(name, { document: rewrite(yaml, after), revision }) }
    } catch (error) {
      if (!hasStatus(error, 409) || tries === MAX_TRIES) throw error
      await client.backOff(tries)
    }
  }
}

function applyWrite(document: Fields, write: Write): Fields {
  if (write.op === 'remove') return withoutEntry(document, write.live.spec)
  const current = readEntry(document, write.spec)
  if (write.op === 'update') return withEntry(document, current ? mended(current, write) : write.spec)
  if (current && !sameJson(current, write.spec)) {
    const message = `Someone else has just put ${entryName(current)} in source ${current.source}. Run \`driftwarden plan\` to see it.`
    throw new RemoteError(message, 409)
  }
  return withEntry(document, write.spec)
}

/** If the entry has changed since it was compared, only the differences are put right, so ignored fields stay as found. */
function mended(current: Fields, { spec, live, differences }: Update<Fields>): Fields {
  if (sameJson(current, live.spec)) return spec
  return differences.reduce((entry, { segments }) => {
    // A position in a list may mean another item by now, so a list is replaced whole.
    const firstItem = segments.findIndex((segment) => typeof segment !== 'string')
    const path = firstItem < 0 ? segments : segments.slice(0, firstItem)
    return withValue({}, entry, path, valueAt({}, spec, path))
  }, current)
}

/** Undoes the first half of a move. Pistra refuses that if the second half did land, so it is safe after a lost reply. */
async function putBack(client: PistraClient, lifted: ReadonlyMap<string, Fields[]>, cause: unknown): Promise<unknown> {
  try {
    for (const [origin, specs] of lifted)
      await splice(client, origin, [], (document) => specs.reduce(withEntry, document))
    return cause
  } catch {
    const names = [...lifted.values()].flat().map(entryName).join(', ')
    return new RemoteError(
      `${messageOf(cause)} The move of ${names} may be half done: run \`driftwarden apply\` again.`,
    )
  }
}
