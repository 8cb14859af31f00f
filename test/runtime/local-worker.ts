import { localRuntime } from '../../shared/runtime/local/runtime.ts'

// Adds one to a counter, as many times as asked, and prints its process id.
const [project = '', times] = process.argv.slice(2)
const runtime = localRuntime(project)
for (let done = 0; done < Number(times); ) {
  const stored = await runtime.bucket.get('counter')
  const [count, etag] = typeof stored === 'object' ? [Number(stored.body.toString()), stored.etag] : [0, null]
  if ((await runtime.bucket.put('counter', Buffer.from(String(count + 1)), etag)) !== 'conflict') done++
}
process.stdout.write(runtime.process.id)
