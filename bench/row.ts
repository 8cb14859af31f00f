import type { Bench } from './rig/bench.ts'

/** One line of the report. A figure with no target is only reported. */
export interface Row {
  measure: string
  result: string
  target?: string
  holds?: boolean
}

/** Throws if the work that it timed did not really happen. */
export type Measure = (bench: Bench) => Promise<Row[]>

export type Unit = (value: number) => string

export const count: Unit = (value) => Math.round(value).toLocaleString('en')
export const seconds: Unit = (milliseconds) => `${(milliseconds / 1000).toFixed(milliseconds < 10_000 ? 2 : 1)} s`
export const megabytes: Unit = (bytes) => `${bytes < 1e7 ? (bytes / 1e6).toFixed(2) : count(bytes / 1e6)} MB`
export const times: Unit = (ratio) => `${ratio.toFixed(1)}×`

export function atMost(measure: string, value: number, limit: number, unit: Unit, detail?: string): Row {
  const result = detail ? `${unit(value)} (${detail})` : unit(value)
  return { measure, result, target: `at most ${unit(limit)}`, holds: value <= limit }
}

/** By nearest rank. */
export function percentile(values: readonly number[], percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * percent) / 100) - 1] ?? Number.NaN
}

export function tableOf(rows: readonly Row[]): string {
  const head = ['Measure', 'Target', 'Result', 'Holds']
  const body = rows.map(({ measure, target = '', result, holds }) => [
    measure,
    target,
    result,
    holds === undefined ? '' : holds ? 'yes' : 'NO',
  ])
  const widths = head.map((_, column) => Math.max(...[head, ...body].map((cells) => cells[column]?.length ?? 0)))
  const line = (cells: string[]): string =>
    `| ${cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`
  return [head, widths.map((width) => '-'.repeat(width)), ...body].map(line).join('\n')
}
