// Stands in for Lambda: loads one built bundle, and invokes it for each event that the parent sends.
const [bundle, timeoutSeconds] = process.argv.slice(2)

// The parent says how far ahead the clock is, so that a rotation can fall due.
let ahead = 0
const RealDate = Date
globalThis.Date = new Proxy(RealDate, {
  construct: (target, given, newTarget) =>
    Reflect.construct(target, given.length ? given : [RealDate.now() + ahead], newTarget),
  get: (target, name) => (name === 'now' ? () => RealDate.now() + ahead : target[name]),
})

const loading = import(bundle)
process.on('message', async ({ event, millisecondsAhead }) => {
  ahead = millisecondsAhead
  const end = Date.now() + Number(timeoutSeconds) * 1000
  const context = { awsRequestId: crypto.randomUUID(), getRemainingTimeInMillis: () => end - Date.now() }
  try {
    const result = await (await loading).handler(event, context)
    process.send({ result })
  } catch (error) {
    process.send({ error: error.stack })
  }
})
process.on('disconnect', () => process.exit())
