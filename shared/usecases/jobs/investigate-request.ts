import { UserError } from '../../core/errors.ts'
import { plural, sentence } from '../../core/text.ts'
import type { Engine } from '../../engine/engine.ts'
import { saveInvestigation } from '../../ledger/investigation.ts'
import type { WorkRequest } from '../../ledger/page.ts'
import { investigateNow } from '../queries/investigate.ts'
import type { Answer } from './answer-requests.ts'

/** Saves what it finds, for the API and the dashboard. A platform that cannot be read is waited for. */
export async function tryInvestigateRequest(engine: Engine, { address }: WorkRequest): Promise<Answer> {
  try {
    const { next: _next, ...found } = await investigateNow(engine, address)
    await saveInvestigation(engine.bucket, { ...found, address })
    const count = plural(found.sessions.length, 'exposed session')
    return { outcome: 'done', message: `Found ${count}${found.complete ? '' : ', and could not see everything'}.` }
  } catch (error) {
    return {
      outcome: error instanceof UserError ? 'failed' : 'waiting',
      message: sentence(engine.redactor.explain(error)),
    }
  }
}
