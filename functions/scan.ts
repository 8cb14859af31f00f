import { handleScan } from '../shared/usecases/jobs/scan.ts'
import { worker } from '../shared/wiring/lambda/worker.ts'

export const handler = worker('scan', handleScan)
