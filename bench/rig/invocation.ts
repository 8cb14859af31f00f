import assert from 'node:assert/strict'
import { pino } from 'pino'
import { jobSchema } from '../../shared/core/runtime.ts'
import { publishBundles, publishConfig } from '../../shared/declared/publish.ts'
import { published } from '../../shared/declared/published.ts'
import { readProject } from '../../shared/declared/working-tree.ts'
import { createApp } from '../../shared/http/app.ts'
import { signInPath } from '../../shared/http/dashboard/links.ts'
import { localRuntime } from '../../shared/runtime/local/runtime.ts'
import { runJob } from '../../shared/usecases/jobs/run-job.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { createEngine } from '../../shared/wiring/engine.ts'

// What one cold invocation of a function does, on pushed declarations, with a folder in the place of AWS.
// Its argument is a job, the path of a page of the dashboard, or `push`.

const [work = ''] = process.argv.slice(2)
const runtime = localRuntime(process.cwd())
const engine = createEngine({ runtime, log: pino({ level: 'silent' }), declared: published({ ...runtime, catalog }) })

if (work === 'push') {
  const files = await readProject(process.cwd(), catalog)
  await publishConfig(runtime.bucket, catalog, files)
  await publishBundles(runtime.bucket, catalog, files)
} else if (work.startsWith('/')) {
  const signInToken = 'a-token-for-the-benchmark-alone-0000'
  const app = createApp({ engine: () => engine, signInToken })
  const signedIn = await app.request(signInPath(signInToken))
  const cookie = signedIn.headers
    .getSetCookie()
    .map((line) => line.split(';')[0])
    .join('; ')
  const response = await app.request(work, { headers: { cookie } })
  assert.equal(response.status, 200)
  console.log(await response.text())
} else {
  await runJob(engine, jobSchema.parse(JSON.parse(work)))
}
