import { Hono } from 'hono'
import * as z from 'zod'
import { parse } from '../server/refusal.ts'
import { archiveCredential, deleteCredential } from './credentials.ts'
import { archive, create, find, findWritable, remove, update } from './lifecycle.ts'
import { Metadata, MetadataPatch, mergeMetadata } from './metadata.ts'
import { page } from './paging.ts'
import type { ClaudeEnv } from './workspace.ts'

const DisplayName = z.string().min(1).max(255)
const Create = z.strictObject({ display_name: DisplayName, metadata: Metadata })
const Update = z.strictObject({ display_name: DisplayName.nullish(), metadata: MetadataPatch })

export const vaults = new Hono<ClaudeEnv>()
  .post('/', ({ env: { workspace, request } }) => {
    const sent = parse(Create, request.body)
    return Response.json(
      create(workspace, workspace.vaults, {
        type: 'vault',
        ...workspace.newRow('vlt'),
        display_name: sent.display_name,
        metadata: mergeMetadata({}, sent.metadata),
      }),
    )
  })
  .get('/', ({ env: { workspace, request } }) =>
    Response.json(page(workspace.vaults, request.query, { maxLimit: 100, filters: ['include_archived'] })),
  )
  .get('/:id', ({ env: { workspace }, req }) => Response.json(find(workspace.vaults, req.param('id'))))
  .post('/:id', ({ env: { workspace, request }, req }) => {
    const stored = findWritable(workspace.vaults, req.param('id'))
    const sent = parse(Update, request.body)
    return Response.json(
      update(workspace, workspace.vaults, {
        ...stored,
        display_name: sent.display_name ?? stored.display_name,
        metadata: mergeMetadata(stored.metadata, sent.metadata),
      }),
    )
  })
  .post('/:id/archive', ({ env: { workspace }, req }) => {
    const vault = archive(workspace, workspace.vaults, find(workspace.vaults, req.param('id')))
    for (const credential of workspace.credentials.in(vault.id)) archiveCredential(workspace, credential)
    return Response.json(vault)
  })
  .delete('/:id', ({ env: { workspace }, req }) => {
    const id = req.param('id')
    const deleted = remove(workspace, workspace.vaults, id)
    for (const credential of workspace.credentials.in(id)) deleteCredential(workspace, credential)
    return Response.json({ ...deleted, vault_id: id })
  })
