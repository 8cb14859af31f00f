import { handleRotate } from '../shared/usecases/rotate.ts'
import { worker } from './lambda/worker.ts'

export const handler = worker('rotate', handleRotate)
