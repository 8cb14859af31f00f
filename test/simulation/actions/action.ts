import type { Simulation } from '../simulation.ts'

/** Resolves to false where there is nothing for it to act on. */
export type Action = (simulation: Simulation, choice: number) => unknown

export const nth = <T>(items: readonly T[], choice: number) => items[choice % items.length]
