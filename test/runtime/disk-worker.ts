import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Secret } from '../../shared/core/secret.ts'
import { localRuntime } from '../../shared/runtime/local/runtime.ts'

// Runs on a tiny file system of its own. It saves, spoils the disk, tries to save again, and prints what came of it.

const [dir, fault] = process.argv.slice(2)
const { bucket, secrets } = localRuntime(dir)
const PAGE = 'ledger/service.json'
const filler = join(dir, 'filler')
const remount = (mode: string) => execFileSync('mount', ['-o', `remount,${mode}`, dir])
const fill = () => execFileSync('sh', ['-c', 'cat /dev/zero > "$0" 2> /dev/null; true', filler])
const [spoil, mend] = fault === 'full' ? [fill, () => rmSync(filler)] : [() => remount('ro'), () => remount('rw')]
const failureOf = (work: Promise<unknown>) => work.then(String, ({ name, message }) => `${name}: ${message}`)
const files = () => readdirSync(join(dir, '.driftwarden'), { recursive: true }).sort()

spoil()
const first = await failureOf(bucket.put(PAGE, Buffer.from('old'), null))
mend()
const { etag } = await bucket.put(PAGE, Buffer.from('old'), null)
await secrets.stage('bundles/default/key', 'v1', new Secret('canary-old'))
await secrets.promote('bundles/default/key', 'v1')
const before = files()

spoil()
const page = await failureOf(bucket.put(PAGE, Buffer.from('new'), etag))
const secret = await failureOf(secrets.stage('bundles/default/key', 'v2', new Secret('canary-new')))
const kept = [String((await bucket.get(PAGE)).body), (await secrets.read('bundles/default/key')).reveal()]
const litter = files().filter((file) => !before.includes(file))
mend()
const again = await bucket.put(PAGE, Buffer.from('new'), etag)
const ignored = readFileSync(join(dir, '.driftwarden/.gitignore'), 'utf8')
writeFileSync(1, JSON.stringify({ failures: [first, page, secret], kept, litter, again, ignored }))
