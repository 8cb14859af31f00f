import { pagerduty } from '../alerts/pagerduty.ts'
import { slack } from '../alerts/slack.ts'
import { sns } from '../alerts/sns.ts'
import { webhook } from '../alerts/webhook.ts'
import { type Catalog, catalogOf } from '../core/catalog.ts'
import { api } from '../issuers/api/issuer.ts'
import { awsIam } from '../issuers/aws-iam/issuer.ts'
import { githubApp } from '../issuers/github-app.ts'
import { http } from '../issuers/http.ts'
import { oauth2 } from '../issuers/oauth2.ts'
import { cloudflare } from '../issuers/presets/cloudflare.ts'
import { datadog } from '../issuers/presets/datadog.ts'
import { gitea } from '../issuers/presets/gitea.ts'
import { gitlab } from '../issuers/presets/gitlab.ts'
import { grafana } from '../issuers/presets/grafana.ts'
import { openai } from '../issuers/presets/openai.ts'
import { openrouter } from '../issuers/presets/openrouter.ts'
import { random } from '../issuers/random.ts'
import { vault } from '../issuers/vault.ts'
import { claude } from '../platforms/claude/platform.ts'
import { halos } from '../platforms/halos/platform.ts'
import { pistra } from '../platforms/pistra/platform.ts'

const presets = [openai, openrouter, gitlab, grafana, cloudflare, datadog, gitea]

export const catalog: Catalog = catalogOf(
  [claude, halos, pistra],
  [...presets, api, vault, awsIam, oauth2, githubApp, http, random],
  [slack, webhook, sns, pagerduty],
)
