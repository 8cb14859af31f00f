import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import * as z from 'zod'
import type { Sandbox } from '../../sandbox/sandbox.ts'
import { canonicalJson, type Fields, isEmpty, isFields } from '../../shared/core/data.ts'
import type { FindingType, Severity } from '../../shared/core/finding.ts'
import type { Kind } from '../../shared/core/kind.ts'
import type { Platform } from '../../shared/core/platform.ts'
import { isAtOrBeneath } from '../../shared/core/trait.ts'
import { createWorld, type World } from '../support/world.ts'
import { faultsOf, kindOf } from './direct.ts'

export interface Tamper {
  /** Where the change must be reported, as users see it. Its first step is the schema field that the case covers. */
  path: string
  /** Tells apart two cases with one path. */
  title?: string
  /** Changes the live resource behind Driftwarden's back. */
  tamper(sandbox: Sandbox, id: string, world: World): unknown
  severity?: Severity
  /** `changed` by default. Findings of other types need carry no path. */
  type?: FindingType
  /** In place of the suite's spec, for a field that only another shape has. */
  spec?: Fields
  /** For what only a person can put right. It runs in place of `apply`. */
  mend?(sandbox: Sandbox, id: string, world: World): unknown
}

export interface KindSuite {
  platform: Platform
  kind: string
  /** The declaration's name; `subject` by default. */
  name?: string
  /** A spec that sets every field. */
  spec: Fields
  /** Other declarations, which the specs refer to. */
  alongside?: Fields[]
  /** Sets secrets and writes files, before anything is declared. */
  prepare?(world: World): unknown
  tampers: Tamper[]
  /** Top-level fields that have no tamper case, each with the reason. */
  exempt?: Record<string, string>
  /** Valid specs. */
  specs: fc.Arbitrary<Fields>
  /** The fields that the one-change property takes from a second spec; by default, those with a `changed` tamper case. */
  varied?: string[]
  /** Of each property; 8 by default. */
  runs?: number
}

const TARGETS: Record<string, string> = { claude: 'prod', halos: 'fleet', pistra: 'gateway' }
/** Long enough that a read can no longer be taken for one that lags our own write. */
const SETTLED_MS = 10 * 60_000

/** The suite that every kind passes. Call it at the top level of the kind's test file. */
export function describeKind(suite: KindSuite): void {
  const kind = kindOf(suite.platform, suite.kind)
  const { name = 'subject', alongside = [], tampers, exempt = {}, runs = 8 } = suite
  const target = TARGETS[suite.platform.name] ?? suite.platform.name
  const address = `${target}/${kind.name}/${name}`
  const seeded = { seed: 20_261_225, numRuns: runs, endOnFailure: true }

  const declare = (world: World, spec: Fields) => world.declare([...alongside, { kind: kind.name, name, target, spec }])

  async function applied(spec: Fields): Promise<World> {
    const world = await createWorld({ targets: [target] })
    await suite.prepare?.(world)
    await declare(world, spec)
    await world.apply()
    await expectClean(world)
    await world.clock.advance(SETTLED_MS)
    return world
  }

  describe(`${kind.name}, like every kind`, () => {
    it('has a tamper case, or a stated exemption, for each field', () => {
      const covered = new Set([...tampers.map(({ path }) => topField(path)), ...Object.keys(exempt)])
      expect([...covered].sort()).toEqual(fieldsOf(kind))
    })

    it('is created, shows no drift, and is not written a second time', async () => {
      const world = await applied(suite.spec)
      world.writes()
      await world.apply()
      await expectClean(world)
      expect(world.writes()).toEqual([])
    })

    it('is imported into a new project, which shows no drift', async () => {
      await expectCleanImport(await applied(suite.spec), target)
    })

    for (const { path, title, tamper, severity, type = 'changed', spec = suite.spec, mend } of tampers) {
      it(`reports and recovers from tampering with ${path}${title ? ` (${title})` : ''}`, async () => {
        const world = await applied(spec)
        const id = kind.onlyAsserts?.(kind.normalise(spec, name)) ? '' : await world.idOf(address)
        await tamper(world.sandbox, id, world)

        const { findings } = await world.scan()
        const finding = findings.find((found) => found.address === address && found.type === type)
        expect(finding, `no ${type} finding among ${JSON.stringify(findings)}`).toBeDefined()
        if (type === 'changed') expect(finding?.changes.map((change) => change.path)).toContain(path)
        expect(finding?.severity).not.toBe('info')
        if (severity) expect(finding?.severity).toBe(severity)

        await (mend ? mend(world.sandbox, id, world) : world.apply({ recreate: isImmutable(kind, path) }))
        await expectClean(world)
      })
    }

    it('is clean after apply, and after import into a new project, whatever the spec', async () => {
      await fc.assert(
        fc.asyncProperty(suite.specs, async (spec) => expectCleanImport(await applied(spec), target)),
        seeded,
      )
    })

    const changed = tampers.filter(({ type = 'changed' }) => type === 'changed')
    const varied = suite.varied ?? [...new Set(changed.map(({ path }) => topField(path)))]
    if (varied.length === 0) return

    it('finds a change to any one field at that field, and nowhere else', async () => {
      let compared = 0
      const property = fc.asyncProperty(suite.specs, suite.specs, async (spec, other) => {
        const world = await applied(spec)
        for (const field of varied) {
          const variant = { ...spec, [field]: other[field] }
          if (other[field] === undefined || !differsOnlyIn(field, kind, name, spec, variant)) continue
          await declare(world, variant)
          const paths = (await world.drift())
            .filter((finding) => finding.address === address)
            .flatMap((finding) => finding.changes.map((change) => change.path))
          expect([...new Set(paths.map(topField))], `${field} became ${canonicalJson(other[field])}`).toEqual([field])
          compared++
        }
      })
      await fc.assert(property, seeded)
      expect(compared).toBeGreaterThan(0)
    })
  })
}

async function expectClean(world: World): Promise<void> {
  expect(await world.drift()).toEqual([])
}

async function expectCleanImport(world: World, target: string): Promise<void> {
  world.writes()
  const fresh = await world.importInto(target)
  expect(fresh.imported.skipped).toEqual([])
  // Not even `unmanaged`, which is no drift, may remain.
  expect((await fresh.scan()).findings.filter(({ address }) => address.startsWith(target))).toEqual([])
  expect(world.writes()).toEqual([])
}

function topField(path: string): string {
  return path.replace(/[.[].*/s, '')
}

function fieldsOf(kind: Kind): string[] {
  const schema = z.toJSONSchema(kind.schema, { io: 'input', unrepresentable: 'any' })
  const shapes = [schema, ...(schema.anyOf ?? []), ...(schema.oneOf ?? [])]
  return [...new Set(shapes.flatMap((shape) => Object.keys(shape.properties ?? {})))].sort()
}

function isImmutable(kind: Kind, path: string): boolean {
  const pattern = path.replace(/\[[^\]]*\]/g, '[]')
  return Object.entries(kind.traits).some(([at, trait]) => trait.immutable && isAtOrBeneath(pattern, at))
}

function differsOnlyIn(field: string, kind: Kind, name: string, spec: Fields, variant: Fields): boolean {
  if (faultsOf(kind, variant, name) || faultsOf(kind, kind.normalise(variant, name), name)) return false
  const [one, other] = [kind.normalise(spec, name), kind.normalise(variant, name)]
  const differing = Object.keys({ ...one, ...other }).filter((key) => gist(one[key]) !== gist(other[key]))
  return differing.join() === field
}

/** Blind to order and to empty values, and shares no code with the comparison: where two gists differ, so must the specs. */
function gist(value: unknown): string {
  if (isEmpty(value)) return ''
  if (Array.isArray(value)) return `[${[...new Set(value.map(gist))].sort()}]`
  if (!isFields(value)) return JSON.stringify(value)
  const parts = Object.entries(value).flatMap(([key, item]) => (gist(item) ? `${key}:${gist(item)}` : []))
  return parts.length > 0 ? `{${parts.sort()}}` : ''
}
