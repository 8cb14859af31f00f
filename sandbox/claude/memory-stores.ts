import { Hono } from 'hono'
import * as z from 'zod'
import { parse, refuse } from '../server/refusal.ts'
import { archive, create, find, findWritable, remove, update } from './lifecycle.ts'
import { Metadata, MetadataPatch, mergeMetadata } from './metadata.ts'
import { CREATED_BETWEEN, page } from './paging.ts'
import type { ClaudeEnv } from './workspace.ts'

const MAX_STORES = 200

const Name = z
  .string()
  .min(1)
  .max(255)
  .regex(/^\P{Cc}*$/u, 'must have no control characters')
const Description = z.string().max(1024)
const Create = z.strictObject({ name: Name, description: Description.default(''), metadata: Metadata })
const Update = z.strictObject({ name: Name.nullish(), description: Description.nullish(), metadata: MetadataPatch })

export const memoryStores = new Hono<ClaudeEnv>()
  .post('/', ({ env: { workspace, request } }) => {
    const sent = parse(Create, request.body)
    if (workspace.organization.quotas && workspace.memory_stores.all().length >= MAX_STORES) {
      refuse(400, `at most ${MAX_STORES} memory stores are allowed, archived ones included`)
    }
    return Response.json(
      create(workspace, workspace.memory_stores, {
        type: 'memory_store',
        ...workspace.newRow('memstore'),
        ...sent,
        metadata: mergeMetadata({}, sent.metadata),
      }),
    )
  })
  .get('/', ({ env: { workspace, request } }) => {
    const filters = ['include_archived', ...CREATED_BETWEEN]
    return Response.json(page(workspace.memory_stores, request.query, { maxLimit: 100, filters }))
  })
  .get('/:id', ({ env: { workspace }, req }) => Response.json(find(workspace.memory_stores, req.param('id'))))
  .post('/:id', ({ env: { workspace, request }, req }) => {
    const stored = findWritable(workspace.memory_stores, req.param('id'))
    const sent = parse(Update, request.body)
    return Response.json(
      update(workspace, workspace.memory_stores, {
        ...stored,
        name: sent.name ?? stored.name,
        description: sent.description ?? stored.description,
        metadata: mergeMetadata(stored.metadata, sent.metadata),
      }),
    )
  })
  .post('/:id/archive', ({ env: { workspace }, req }) =>
    Response.json(archive(workspace, workspace.memory_stores, find(workspace.memory_stores, req.param('id')))),
  )
  .delete('/:id', ({ env: { workspace }, req }) =>
    Response.json(remove(workspace, workspace.memory_stores, req.param('id'))),
  )
