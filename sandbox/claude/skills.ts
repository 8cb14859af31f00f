import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import { Hono } from 'hono'
import * as z from 'zod'
import { parse, refuse } from '../server/refusal.ts'
import { find, remove } from './lifecycle.ts'
import { page } from './paging.ts'
import { readSkillUpload, type SkillUpload } from './skill-upload.ts'
import type { ClaudeEnv, Workspace } from './workspace.ts'

type Version = Beta.Skills.BetaSkillVersion

const PREBUILT = ['docx', 'pdf', 'pptx', 'xlsx']
const PUBLISHED_AT = '2025-10-13T00:00:00.000Z'

const NewVersion = z.strictObject({ 'files[]': z.array(z.string()) })
const Create = NewVersion.extend({ display_name: z.string().max(255).regex(/^.*$/, 'must be one line').optional() })

export function addPrebuiltSkills(workspace: Workspace): void {
  for (const name of PREBUILT) {
    const version = workspace.skillVersions.put(`skillver_${name}`, {
      type: 'skill_version',
      id: `skillver_${name}`,
      skill_id: name,
      name,
      description: `Reads and writes ${name} files.`,
      created_at: PUBLISHED_AT,
    })
    addSkill(workspace, version, name, 'anthropic')
  }
}

function addSkill(workspace: Workspace, first: Version, label: string, source: 'custom' | 'anthropic'): Beta.BetaSkill {
  return workspace.skills.put(first.skill_id, {
    type: 'skill',
    id: first.skill_id,
    display_name: label,
    source: { type: source },
    latest_version_id: first.id,
    created_at: first.created_at,
    updated_at: first.created_at,
  })
}

function addVersion(workspace: Workspace, skill_id: string, { files, ...manifest }: SkillUpload): Version {
  const id = workspace.newId('skillver')
  workspace.skillFiles.set(id, files)
  return workspace.skillVersions.put(id, {
    type: 'skill_version',
    id,
    skill_id,
    ...manifest,
    created_at: workspace.stamp(),
  })
}

function findCustom(workspace: Workspace, id: string): Beta.BetaSkill {
  const skill = find(workspace.skills, id)
  return skill.source.type === 'custom' ? skill : refuse(403, `${id} is published by Anthropic and is read-only`)
}

function findVersion(workspace: Workspace, { id, version }: { id: string; version: string }): Version {
  const skill = find(workspace.skills, id)
  const found = find(workspace.skillVersions, version === 'latest' ? skill.latest_version_id : version)
  return found.skill_id === id ? found : refuse(404, `${id} has no version ${version}`)
}

export const skills = new Hono<ClaudeEnv>()
  .post('/', ({ env: { workspace, request } }) => {
    const { display_name } = parse(Create, request.body)
    const upload = readSkillUpload(request.uploads)
    const version = addVersion(workspace, workspace.newId('skill'), upload)
    return Response.json(addSkill(workspace, version, display_name || version.name, 'custom'))
  })
  .get('/', ({ env: { workspace, request } }) => {
    const { source } = request.query
    const keep = (skill: Beta.BetaSkill): boolean => !source || skill.source.type === source
    return Response.json(page(workspace.skills, request.query, { maxLimit: 1000, filters: ['source'], keep }))
  })
  .get('/:id', ({ env: { workspace }, req }) => Response.json(find(workspace.skills, req.param('id'))))
  .delete('/:id', ({ env: { workspace }, req }) => {
    const { id } = findCustom(workspace, req.param('id'))
    for (const version of workspace.skillVersions.in(id)) workspace.skillVersions.delete(version.id)
    return Response.json({ ...remove(workspace, workspace.skills, id), skill_id: id })
  })
  .post('/:id/versions', ({ env: { workspace, request }, req }) => {
    const skill = findCustom(workspace, req.param('id'))
    parse(NewVersion, request.body)
    const upload = readSkillUpload(request.uploads)
    const { name } = find(workspace.skillVersions, skill.latest_version_id)
    if (upload.name !== name) refuse(400, `SKILL.md: the name cannot change from "${name}"`)
    const version = addVersion(workspace, skill.id, upload)
    workspace.skills.put(skill.id, { ...skill, latest_version_id: version.id, updated_at: version.created_at })
    return Response.json(version)
  })
  .get('/:id/versions', ({ env: { workspace, request }, req }) => {
    const { id } = find(workspace.skills, req.param('id'))
    return Response.json(page(workspace.skillVersions, request.query, { maxLimit: 1000, group: id }))
  })
  .get('/:id/versions/:version', ({ env: { workspace }, req }) => Response.json(findVersion(workspace, req.param())))
  .get('/:id/versions/:version/content', ({ env: { workspace }, req }) =>
    refuse(403, `an API key may not download ${findVersion(workspace, req.param()).id}`),
  )
  .delete('/:id/versions/:version', ({ env: { workspace }, req }) => {
    const skill = findCustom(workspace, req.param('id'))
    const { id } = findVersion(workspace, req.param())
    const latest =
      workspace.skillVersions.in(skill.id).findLast((version) => version.id !== id) ??
      refuse(400, 'a skill holds at least one version; delete the skill instead')
    workspace.skills.put(skill.id, { ...skill, latest_version_id: latest.id, updated_at: workspace.stamp() })
    return Response.json({ ...remove(workspace, workspace.skillVersions, id), skill_version_id: id })
  })
