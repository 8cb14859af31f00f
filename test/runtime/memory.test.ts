import { describe } from 'vitest'
import { memoryRuntime } from '../support/memory-runtime.ts'
import { runtimeContract } from './contract.ts'

describe('the in-memory runtime that other tests rely on keeps the contract', () => {
  runtimeContract(async () => {
    const runtime = memoryRuntime()
    return { runtime, received: async () => runtime.queue.take() }
  })
})
