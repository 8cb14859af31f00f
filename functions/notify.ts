import { handleNotify } from '../shared/usecases/notify.ts'
import { worker } from '../shared/wiring/lambda/worker.ts'

export const handler = worker('notify', handleNotify)
