import { digest } from '../../core/data.ts'
import { STYLES } from './styles.ts'

interface Asset {
  /** Changes with the body, so a browser may keep it for good. */
  path: string
  type: string
  body: string
}

/** A wave that settles into a line. */
const MARK = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">
<rect width="32" height="32" rx="8" fill="#0f766e"/>
<path d="M5 17c2-10 5-10 6.5-1s4 6.5 5.5 2c.5-1.4 1.5-2 3-2h2" fill="none" stroke="#fff" stroke-width="2.4" stroke-linecap="round"/>
<circle cx="25.5" cy="16" r="2.3" fill="#99f6e4"/>
</svg>`

function asset(extension: string, type: string, body: string): Asset {
  return { path: `/assets/${digest(body)}.${extension}`, type, body }
}

export const ASSETS = {
  styles: asset('css', 'text/css; charset=utf-8', STYLES),
  mark: asset('svg', 'image/svg+xml', MARK),
}
