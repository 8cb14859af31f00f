// Makes the fixture of the current format, from the project of the first. Never remake one that has been released.
//   npx tsx test/formats/make-fixture.ts

import { cp, mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { DAY } from '../../shared/core/duration.ts'
import { FORMAT } from '../../shared/core/format.ts'
import { Secret } from '../../shared/core/secret.ts'
import { publishBundles, publishConfig } from '../../shared/declared/publish.ts'
import { readProject } from '../../shared/declared/working-tree.ts'
import { apply } from '../../shared/usecases/commands/apply.ts'
import { revoke, setSecret } from '../../shared/usecases/commands/change-secret.ts'
import { pause, silence } from '../../shared/usecases/commands/controls.ts'
import { planRotations, rotateNow } from '../../shared/usecases/commands/rotate-now.ts'
import { scanNow } from '../../shared/usecases/commands/scan-now.ts'
import { drain } from '../../shared/usecases/jobs/run-job.ts'
import { plan } from '../../shared/usecases/queries/plan.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { FIXTURES, openFixture } from './project.ts'

const dir = await mkdtemp(join(tmpdir(), 'driftwarden-fixture-'))
await cp(join(FIXTURES, 'project'), dir, { recursive: true })
const { sandbox, clock, runtime, engine } = await openFixture(dir)
const set = (name: string, value: string) => setSecret(engine(), { name }, new Secret(value))

await set('claude-key', sandbox.keys.claude)
await set('halos-key', sandbox.keys.halosToken)
await set('ops-hook', 'dummy-hook-key')
await set('supplied', 'dummy-leaked-value')
await apply(engine(), await plan(engine()))
await revoke(engine(), { name: 'supplied' }, 'A drill')
await set('supplied', 'dummy-supplied-value')
await rotateNow(engine(), await planRotations(engine(), { name: 'dashboard' }))
await silence(engine(), 'fleet', new Date(clock.now().getTime() + DAY), 'Maintenance')
await pause(engine(), 'fleet')
await drain(engine(), runtime.queue)

// An open finding, whose alert has not gone out.
await sandbox.claude.call('POST', `/v1/agents/${sandbox.claude.all('agents')[0].id}`, { system: 'Tampered.' })
await scanNow(engine())

// What a push leaves in a stack's bucket.
const project = await readProject(dir, catalog)
await publishConfig(runtime.bucket, catalog, project)
await publishBundles(runtime.bucket, catalog, project)

const fixture = join(FIXTURES, String(FORMAT))
await rm(fixture, { recursive: true, force: true })
for (const part of ['bucket', 'secrets'])
  await cp(join(dir, '.driftwarden', part), join(fixture, part), { recursive: true })
await rm(dir, { recursive: true })
