import * as z from 'zod'
import { defineDestination } from '../core/destination.ts'
import { SECOND } from '../core/duration.ts'
import { UserError } from '../core/errors.ts'
import { endpoint, refusePage } from '../core/http.ts'
import { credentialRef } from '../core/placeholder.ts'
import { createPoster } from './poster.ts'
import { slackMessage } from './slack-message.ts'

/** More events than this at once make one digest. */
const MAX_SEPARATE = 10

export const slack = defineDestination({
  name: 'slack',
  summary: 'Messages to a channel, through an incoming webhook.',
  settings: z.strictObject({ url: credentialRef.describe("The incoming webhook's URL, which is a secret.") }),
  forPeople: true,
  async open(settings, context) {
    const url = (await context.credential(settings.url)).reveal().trim()
    const fault = endpoint({ query: true }).safeParse(url).error?.issues[0]
    if (fault) throw new UserError(`the stored Slack webhook URL cannot be used: ${fault.message}`)
    const post = createPoster({ name: 'Slack', url, spacing: SECOND, reason: errorCode }, context)
    return {
      batches: (events) => (events.length > MAX_SEPARATE ? [[...events]] : events.map((event) => [event])),
      send: async (batch) => refusePage(await post(JSON.stringify(slackMessage(batch))), 'Slack'),
    }
  },
})

/** Slack refuses with a bare code, such as `channel_is_archived`. */
function errorCode(body: string): string | undefined {
  return /^[a-z_]{1,60}$/.test(body) ? body : undefined
}
