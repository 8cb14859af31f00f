import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { onTestFinished } from 'vitest'
import * as z from 'zod'
import { catalogOf } from '../../shared/core/catalog.ts'
import { formatProblem } from '../../shared/core/errors.ts'
import { credentialRef, folderRef, idOrRef, secretRef } from '../../shared/core/placeholder.ts'
import { rotationSettings } from '../../shared/core/rotation-settings.ts'
import { readProject, workingTree } from '../../shared/declared/working-tree.ts'
import { token as halosToken } from '../../shared/platforms/halos/token.ts'

const kind = (name, shape, more = {}) => ({
  name,
  summary: name,
  schema: z.strictObject(shape).partial(),
  traits: {},
  normalise: (declared) => declared,
  ...more,
})

const toy = [
  kind(
    'toy.agent',
    {
      model: z.string(),
      system: z.string(),
      limit: z.number(),
      enabled: z.boolean(),
      metadata: z.record(z.string(), z.string()),
      body: z.record(z.string(), z.unknown()),
      json: z.json(),
      peers: z.array(z.strictObject({ id: idOrRef })),
      effort: z.union([z.enum(['low', 'high']), z.strictObject({ type: z.enum(['low', 'high']) })]),
      auth: z.discriminatedUnion('type', [
        z.strictObject({ type: z.literal('bearer'), token: secretRef }),
        z.strictObject({ type: z.literal('public'), token: z.string() }),
      ]),
    },
    {
      traits: {
        peers: { keyedBy: ({ id }) => id.ref ?? id },
        'peers[].id': { ref: 'toy.agent' },
        'auth.token': { secret: 'repeatable' },
      },
    },
  ),
  kind(
    'toy.skill',
    { content: folderRef.refine(({ manifest }) => manifest?.startsWith('name:'), 'the manifest needs a name') },
    { traits: { content: { folder: 'SKILL.md' } } },
  ),
  kind(
    'toy.object',
    { takes: z.string(), shares: z.string(), names: z.array(z.string()) },
    {
      claims: ({ takes, shares }) =>
        [takes && { name: takes }, shares && { name: shares, shared: true }].filter(Boolean),
      mentions: ({ names = [] }) => names,
    },
  ),
]
const token = kind(
  'halos.token',
  { role: z.string(), ...rotationSettings.shape },
  { issuer: () => ({}), exceededLimit: halosToken.exceededLimit },
)
const settings = z.strictObject({ token: credentialRef.optional() })

export const catalog = catalogOf(
  [
    { name: 'toy', settings, kinds: toy },
    { name: 'halos', settings, kinds: [token] },
  ],
  [
    { name: 'random', schema: z.strictObject({ type: z.literal('random') }), needs: () => [], reach: () => ({}) },
    {
      name: 'signed',
      schema: z.strictObject({ type: z.literal('signed'), key: secretRef }),
      needs: ({ key }) => [key],
      reach: () => ({}),
    },
  ],
  [{ name: 'webhook', settings: z.strictObject({ url: z.string(), key: credentialRef }) }],
)

export const TARGETS = 'targets:\n  prod: { platform: toy }\n  fleet: { platform: halos }\n'

/** Bundles a and b, each in a folder of its name. */
export const twoBundles = (a = '', b = '') =>
  `${TARGETS}bundles:\n  a: { path: a, targets: [prod, fleet], ${a} }\n  b: { path: b, targets: [prod, fleet], ${b} }\n`

export const doc = (kind, name, spec = '{}', top = '') => `---\nkind: ${kind}\nname: ${name}\nspec: ${spec}\n${top}\n`
export const agent = (name, spec, top) => doc('toy.agent', name, spec, top)
export const peerOf = (ref) => `{ peers: [{ id: { ref: ${ref} } }] }`

export function memoryBucket() {
  const objects = new Map()
  let version = 0
  return {
    objects,
    calls: [],
    async get(key, etag) {
      const object = objects.get(key)
      const unchanged = object !== undefined && object.etag === etag
      this.calls.push(`${unchanged ? 'check' : 'get'} ${key}`)
      return unchanged ? 'unchanged' : object && { ...object }
    },
    async put(key, body, ifEtag) {
      this.calls.push(`put ${key}`)
      if ((objects.get(key)?.etag ?? null) !== ifEtag) return 'conflict'
      objects.set(key, { body, etag: `v${++version}` })
      return { etag: `v${version}` }
    },
    async list(prefix) {
      this.calls.push(`list ${prefix}`)
      return [...objects].filter(([key]) => key.startsWith(prefix)).map(([key, { etag }]) => ({ key, etag }))
    },
    /** As anyone who may push could. */
    plant(key, body) {
      objects.set(key, {
        body: Buffer.from(typeof body === 'string' ? body : JSON.stringify(body)),
        etag: `v${++version}`,
      })
    },
    json: (key) => JSON.parse(Buffer.from(objects.get(key).body).toString()),
    writes() {
      return this.calls.splice(0).filter((call) => call.startsWith('put'))
    },
  }
}

export function project(files = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'declared-é '))
  onTestFinished(() => rmSync(dir, { recursive: true }))
  const bucket = memoryBucket()
  const write = (more) => {
    for (const [path, text] of Object.entries(more)) {
      mkdirSync(dirname(join(dir, path)), { recursive: true })
      if (text === null) rmSync(join(dir, path), { recursive: true })
      else writeFileSync(join(dir, path), text)
    }
  }
  write({ 'driftwarden.yaml': TARGETS, ...files })
  const open = () => workingTree({ dir, catalog, bucket, cacheDir: join(dir, '.driftwarden/cache') })
  const read = () => readProject(dir, catalog)
  return {
    dir,
    bucket,
    write,
    open,
    read,
    /** Writes, then loads as a new process would. */
    async scan(more = {}, options = {}) {
      write(more)
      return open().load({ accept: true, ...options })
    },
    problems: async () =>
      (await read().catch((error) => (error.problems ? error : Promise.reject(error)))).problems.map(formatProblem),
  }
}

export const problemsOf = (yaml, files) => project({ 'declared/x.yaml': yaml, ...files }).problems()

export async function desiredOf(yaml, files) {
  const { desired, problems } = await project({ 'declared/x.yaml': yaml, ...files }).read()
  if (problems.length > 0) throw new Error(problems.map(formatProblem).join('\n'))
  return desired
}

export const specOf = async (yaml, files) => [...(await desiredOf(yaml, files)).resources.values()][0].spec
export const namesIn = ({ resources }) => [...resources.values()].map(({ bundle, name }) => `${bundle}:${name}`).sort()
export const whyBroken = ({ broken }) =>
  Object.fromEntries([...broken].map(([name, problems]) => [name, problems.map(formatProblem).join('\n')]))
