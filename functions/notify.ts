import { handleNotify } from '../shared/usecases/jobs/notify.ts'
import { worker } from '../shared/wiring/lambda/worker.ts'

export const handler = worker('notify', handleNotify)
