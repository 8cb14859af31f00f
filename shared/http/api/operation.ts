import type * as z from 'zod'
import type { Engine } from '../../engine/engine.ts'
import { parseInput } from '../input.ts'

/** One route under /api/v1. The router and the OpenAPI document are both made from these. */
interface Definition<Input, Output> {
  /** A GET takes its input from the query, and needs either role. A POST takes a JSON body, and the write role. */
  method: 'get' | 'post'
  name: string
  summary: string
  status: 200 | 202
  input: z.ZodType<Input> & Pick<z.ZodObject, 'shape'>
  output: z.ZodType<Output>
  run(engine: Engine, input: Input): Promise<NoInfer<Output>>
}

/** It checks its own input. */
export type Operation = Definition<unknown, unknown>

export function operation<Input, Output>(definition: Definition<Input, Output>): Operation {
  return { ...definition, run: (engine, input) => definition.run(engine, parseInput(definition.input, input)) }
}
