import { type Address, isOfKind } from '../../core/address.ts'
import type { Reader } from '../../core/kind.ts'
import type { Binding } from '../../ledger/binding.ts'
import { isFreshlyWritten } from './timing.ts'

export function createReader(
  client: unknown,
  bindings: ReadonlyMap<Address, Binding>,
  { full, now }: { full: boolean; now: Date },
): Reader<unknown> {
  const loads = new Map<unknown, Map<string, Promise<unknown>>>()
  const reader: Reader<unknown> = {
    client,
    full,
    bound: (kind) =>
      [...bindings]
        .filter(([address, binding]) => !binding.gone && isOfKind(address, kind))
        .map(([, binding]) => ({
          id: binding.id,
          createdAt: binding.createdAt,
          revision: isFreshlyWritten(binding, now) ? binding.revision : undefined,
        })),
    once<T>(load: (reader: Reader<unknown>, argument: string) => Promise<T>, argument = ''): Promise<T> {
      const results = loads.get(load) ?? new Map<string, Promise<unknown>>()
      const result = results.get(argument) ?? load(reader, argument)
      loads.set(load, results.set(argument, result))
      return result as Promise<T>
    },
  }
  return reader
}
