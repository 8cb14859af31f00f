import * as z from 'zod'
import { parse, refuse } from '../server/refusal.ts'
import { rootApp } from '../server/service.ts'
import type { Table } from '../server/table.ts'
import { checkDeployment, type Source } from './deployment.ts'
import { readDocument } from './document.ts'

export interface Cluster {
  sources: Table<Source>
  sealed: Map<string, string>
  /** Counts writes to all sources, so a source that is deleted and made again never repeats a revision. */
  revision: number
}

const Put = z.strictObject({ document: z.string(), revision: z.int().min(0) })
const Delete = z.object({ revision: z.coerce.number().int().min(0) })
const Seal = z.strictObject({ value: z.string().min(1) })

function findSource({ sources }: Cluster, name: string): Source {
  return sources.get(name) ?? refuse(404, `no source "${name}"`)
}

function checkRevision({ sources }: Cluster, name: string, read: number): void {
  const current = sources.get(name)?.revision ?? 0
  if (read !== current) refuse(409, `source "${name}" is at revision ${current}, not ${read}`)
}

function otherSources({ sources }: Cluster, name: string): Source[] {
  return sources.all().filter((source) => source.name !== name)
}

export const api = rootApp<{ cluster: Cluster }>()
  .get('/admin/v1/config/sources', ({ env: { cluster } }) =>
    Response.json({ sources: cluster.sources.all().map(({ name, revision }) => ({ name, revision })) }),
  )
  .get('/admin/v1/config/sources/:name', ({ env: { cluster }, req }) => {
    const { name, revision, document } = findSource(cluster, req.param('name'))
    return Response.json({ name, revision, document })
  })
  .put('/admin/v1/config/sources/:name', ({ env: { cluster, request }, req }) => {
    const name = req.param('name')
    const sent = parse(Put, request.body)
    checkRevision(cluster, name, sent.revision)
    const source = { name, revision: cluster.revision + 1, ...readDocument(sent.document) }
    checkDeployment([...otherSources(cluster, name), source])
    cluster.revision = cluster.sources.put(name, source).revision
    return Response.json({ name, revision: source.revision })
  })
  .delete('/admin/v1/config/sources/:name', ({ env: { cluster, request }, req }) => {
    const { name } = findSource(cluster, req.param('name'))
    checkRevision(cluster, name, parse(Delete, request.query).revision)
    checkDeployment(otherSources(cluster, name))
    cluster.sources.delete(name)
    return new Response(null, { status: 204 })
  })
  .put('/admin/v1/secrets/:name', ({ env: { cluster, request }, req }) => {
    cluster.sealed.set(req.param('name'), parse(Seal, request.body).value)
    return new Response(null, { status: 204 })
  })
