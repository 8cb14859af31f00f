import * as z from 'zod'
import { parseReply } from '../../core/http.ts'
import type { Diagnosis } from '../../core/kind.ts'

const validation = z.object({
  status: z.string(),
  refresh: z.object({ status: z.string(), http_response: z.object({ status_code: z.number() }).nullish() }).nullish(),
})

const AUTHORISE = 'Authorise again, and store the new tokens with `driftwarden secret set`.'
const WAIT = 'Do not authorise again yet: run `driftwarden check` on it later.'
const UNREFRESHED = 'The platform could not refresh its OAuth token'

/** Reads the reply to `mcp_oauth_validate`. */
export async function diagnose(response: Response): Promise<Diagnosis> {
  return diagnosisOf(await parseReply(response, validation, 'Claude'))
}

/** The servers' replies are never quoted, since they may hold a token that we have not seen. */
export function diagnosisOf({ status, refresh }: z.infer<typeof validation>): Diagnosis {
  const code = refresh?.http_response?.status_code
  const failing = (trouble: string): Diagnosis => ({ works: false, trouble })
  if (refresh?.status === 'succeeded' && status !== 'invalid') return { works: true }
  if (status === 'valid') {
    const advice = 'Authorise again only if `driftwarden check` fails on it once that has expired.'
    return { works: true, trouble: `${UNREFRESHED}, but its access token still works. ${advice}` }
  }
  if (refresh?.status === 'connect_error')
    return failing(`${UNREFRESHED}: its token endpoint cannot be reached. ${WAIT}`)
  if (refresh?.status === 'failed') {
    const isPassing = code !== undefined && (code >= 500 || code === 429)
    return failing(
      `${UNREFRESHED}: its token endpoint answers ${code ?? 'with an error'}. ${isPassing ? WAIT : AUTHORISE}`,
    )
  }
  if (status === 'invalid') return failing(`Its MCP server refuses its OAuth token. ${AUTHORISE}`)
  return failing(`The platform cannot tell whether its OAuth token works. ${WAIT}`)
}
