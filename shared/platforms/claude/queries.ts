import { UserError } from '../../core/errors.ts'
import type { Query } from '../../core/platform.ts'
import type { Client } from './client.ts'
import { isId } from './ids.ts'
import { everyPage, LARGE_PAGE, PAGE } from './paging.ts'
import { type Call, one, page, unlessNotFound } from './reply.ts'

export const queries: Record<string, Query<Client>> = {
  'agent-versions': {
    summary: 'Every version of an agent, given its id or address.',
    argument: '<agent-id>',
    async run({ api }, id) {
      if (!id) throw new UserError("agent-versions needs an agent's id or address: `driftwarden outputs` shows them")
      await assertExists('agent', id, () => api.agents.retrieve(id))
      return everyPage((cursor) => api.agents.versions.list(id, { ...cursor, limit: PAGE }))
    },
  },
  'deployment-runs': {
    summary: `The latest ${PAGE} runs of all deployments, or of one by its id or address.`,
    argument: '[deployment-id]',
    async run({ api }, id) {
      // The API answers with an empty list for a deployment that does not exist.
      if (id !== undefined) await assertExists('deployment', id, () => api.deployments.retrieve(id))
      return (await page(api.deploymentRuns.list({ deployment_id: id, limit: PAGE }))).data
    },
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

async function assertExists(noun: string, id: string, retrieve: () => Call<unknown>): Promise<void> {
  if (isId(id) && (await unlessNotFound(one(retrieve())))) return
  throw new UserError(`there is no ${noun} with the id "${id}": give an id or an address from \`driftwarden outputs\``)
}
