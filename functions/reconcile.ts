import { handleReconcile } from '../shared/usecases/jobs/reconcile.ts'
import { worker } from '../shared/wiring/lambda/worker.ts'

export const handler = worker('reconcile', handleReconcile)
