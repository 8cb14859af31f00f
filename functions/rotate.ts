import { handleRotate } from '../shared/usecases/jobs/rotate.ts'
import { worker } from '../shared/wiring/lambda/worker.ts'

export const handler = worker('rotate', handleRotate)
