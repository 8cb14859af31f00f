import { pagerduty } from '../alerts/pagerduty.ts'
import { slack } from '../alerts/slack.ts'
import { sns } from '../alerts/sns.ts'
import { webhook } from '../alerts/webhook.ts'
import { type Catalog, catalogOf } from '../core/catalog.ts'
import { githubApp } from '../issuers/github-app.ts'
import { http } from '../issuers/http.ts'
import { oauth2 } from '../issuers/oauth2.ts'
import { random } from '../issuers/random.ts'
import { claude } from '../platforms/claude/platform.ts'
import { halos } from '../platforms/halos/platform.ts'
import { pistra } from '../platforms/pistra/platform.ts'

export const catalog: Catalog = catalogOf(
  [claude, halos, pistra],
  [random, oauth2, githubApp, http],
  [slack, webhook, sns, pagerduty],
)
