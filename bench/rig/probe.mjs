// Loaded ahead of a measured program. As that exits, this tells the benchmark on descriptor 3 what it used.
import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'

// Every write to the local bucket and secret store passes through here.
const { writeFile } = fs.promises
let bytesWritten = 0
fs.promises.writeFile = (path, data, options) => {
  bytesWritten += Buffer.byteLength(data)
  return writeFile(path, data, options)
}
syncBuiltinESMExports()

process.on('exit', () => {
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage()
  const cpuMilliseconds = (userCPUTime + systemCPUTime) / 1000
  fs.writeSync(3, JSON.stringify({ peakBytes: maxRSS * 1024, cpuMilliseconds, bytesWritten }))
})
