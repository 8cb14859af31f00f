import { handleScan } from '../shared/usecases/scan.ts'
import { worker } from '../shared/wiring/lambda/worker.ts'

export const handler = worker('scan', handleScan)
