import type { FC } from 'hono/jsx'
import type { DayCount } from '../../../usecases/queries/history.ts'
import { count } from './text.tsx'

// Heights are in pixels and widths in percent, so that the chart fills its card and its labels keep their size.
const TOP = 10
const BASE = 160
const HEIGHT = 184
const DAYS_BETWEEN_LABELS = 7

export function percent(fraction: number): string {
  return `${(fraction * 100).toFixed(2)}%`
}

export const Chart: FC<{ days: readonly DayCount[] }> = ({ days }) => {
  const top = roundedUp(Math.max(...days.flatMap(({ opened, resolved }) => [opened, resolved])))
  const y = (value: number): number => BASE - (value / top) * (BASE - TOP)
  const x = (day: number): string => percent(day / days.length)
  const ticks = [0, top / 2, top]
  const bar = (series: string, at: number, value: number) => {
    const height = Math.max(2, BASE - y(value))
    return value > 0 && <rect class={series} x={x(at)} y={BASE - height} width={x(0.34)} height={height} rx="2" />
  }
  const total = (series: 'opened' | 'resolved'): string => count(days.reduce((sum, day) => sum + day[series], 0))
  const summary = `${total('opened')} findings opened and ${total('resolved')} resolved in the last ${days.length} days`

  return (
    <figure class="chart">
      <svg height={HEIGHT} role="img" aria-label={summary}>
        {ticks.map((tick) => (
          <g>
            <line x1="0" x2="100%" y1={y(tick)} y2={y(tick)} />
            <text x="-8" y={y(tick) + 4} text-anchor="end">
              {tick.toLocaleString('en', { notation: 'compact' })}
            </text>
          </g>
        ))}
        {days.map(({ day, opened, resolved }, index) => (
          <g class="day">
            <title>{`${dayName(day)}: ${count(opened)} opened, ${count(resolved)} resolved`}</title>
            <rect class="hover" x={x(index)} y={TOP} width={x(1)} height={BASE - TOP} />
            {bar('opened', index + 0.14, opened)}
            {bar('resolved', index + 0.52, resolved)}
            {(days.length - 1 - index) % DAYS_BETWEEN_LABELS === 0 && (
              <text x={x(index + 0.5)} y={HEIGHT - 4} text-anchor="middle">
                {dayName(day)}
              </text>
            )}
          </g>
        ))}
      </svg>
      <figcaption class="legend">
        <span class="opened">{total('opened')} opened</span>
        <span class="resolved">{total('resolved')} resolved</span>
      </figcaption>
    </figure>
  )
}

/** A round number whose half is whole. */
function roundedUp(value: number): number {
  const step = 2 * 10 ** Math.max(0, Math.floor(Math.log10(value / 2)))
  return Math.max(4, Math.ceil(value / step) * step)
}

function dayName(day: string): string {
  const [, date, month] = new Date(day).toUTCString().split(' ')
  return `${month} ${Number(date)}`
}
