import { UserError } from '../../core/errors.ts'
import type { Query } from '../../core/platform.ts'
import type { Client } from './client.ts'
import { everyPage, LARGE_PAGE, PAGE } from './paging.ts'
import { one, page } from './reply.ts'

export const queries: Record<string, Query<Client>> = {
  'agent-versions': {
    summary: 'Every version of an agent.',
    argument: '<agent-id>',
    async run({ api }, id) {
      if (!id) throw new UserError("agent-versions needs an agent's id: `driftwarden outputs` shows them")
      return everyPage((cursor) => api.agents.versions.list(id, { ...cursor, limit: PAGE }))
    },
  },
  'deployment-runs': {
    summary: `The latest ${PAGE} runs of a deployment, or of all.`,
    argument: '[deployment-id]',
    run: async ({ api }, deployment_id) => (await page(api.deploymentRuns.list({ deployment_id, limit: PAGE }))).data,
  },
  files: {
    summary: 'Uploaded files, or one of them.',
    argument: '[file-id]',
    run: async ({ api }, id) =>
      id
        ? one(api.files.retrieveMetadata(id))
        : everyPage((cursor) => api.files.list({ ...cursor, limit: LARGE_PAGE })),
  },
  'prebuilt-skills': {
    summary: 'The skills that Anthropic publishes.',
    run: ({ api }) => everyPage((cursor) => api.skills.list({ ...cursor, source: 'anthropic', limit: LARGE_PAGE })),
  },
}
