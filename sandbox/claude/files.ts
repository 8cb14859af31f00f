import { posix } from 'node:path'
import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import { Hono } from 'hono'
import * as z from 'zod'
import type { Upload } from '../server/incoming.ts'
import { parse, refuse } from '../server/refusal.ts'
import { find, remove } from './lifecycle.ts'
import { page } from './paging.ts'
import type { ClaudeEnv, Workspace } from './workspace.ts'

const Form = z.strictObject({
  file: z.array(z.string()).length(1),
  expires_in_seconds: z.coerce.number().int().min(3600).max(7_776_000).optional(),
})

export function addFile(
  workspace: Workspace,
  upload: Omit<Upload, 'field'>,
  lifeSeconds?: number,
): Beta.BetaFileMetadata {
  const id = workspace.newId('file')
  const created_at = workspace.stamp()
  return workspace.files.put(id, {
    type: 'file',
    id,
    filename: posix.basename(upload.name) || 'unnamed',
    mime_type: upload.type || 'application/octet-stream',
    size_bytes: upload.content.length,
    downloadable: false,
    scope: null,
    created_at,
    expires_at: lifeSeconds ? new Date(Date.parse(created_at) + lifeSeconds * 1000).toISOString() : null,
  })
}

export const files = new Hono<ClaudeEnv>()
  .post('/', ({ env: { workspace, request } }) => {
    const { expires_in_seconds } = parse(Form, request.body)
    const upload = request.uploads[0] ?? refuse(400, 'file: expected a multipart upload')
    return Response.json(addFile(workspace, upload, expires_in_seconds))
  })
  .get('/', ({ env: { workspace, request } }) => {
    const { query, url } = request
    const ids = [...new Set(url.searchParams.getAll('ids[]'))]
    if (ids.length === 0) {
      const keep = (file: Beta.BetaFileMetadata): boolean => !query.scope_id || file.scope?.id === query.scope_id
      return Response.json(page(workspace.files, query, { maxLimit: 1000, filters: ['scope_id'], keep }))
    }
    if (ids.length > 100 || query.page || query.limit) refuse(400, 'ids: at most 100, and not with page or limit')
    return Response.json({ data: ids.flatMap((id) => workspace.files.get(id) ?? []), next_page: null })
  })
  .get('/:id', ({ env: { workspace }, req }) => Response.json(find(workspace.files, req.param('id'))))
  .get('/:id/content', ({ env: { workspace }, req }) => {
    const { id } = find(workspace.files, req.param('id'))
    return refuse(400, `${id} was uploaded, so it cannot be downloaded`, { code: 'file_not_downloadable' })
  })
  .delete('/:id', ({ env: { workspace }, req }) => Response.json(remove(workspace, workspace.files, req.param('id'))))
