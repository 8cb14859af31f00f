import { createHash } from 'node:crypto'
import { createWorld, type WorldOptions } from './world.ts'

// Plays the part of `ant apply`. Each request is written out by the test, so nothing is shared with the reader.

const PREFIX = {
  agent: 'agent',
  skill: 'skill',
  environment: 'env',
  memory_store: 'memstore',
  vault: 'vlt',
  deployment: 'depl',
}

const sha = (text: string) => createHash('sha256').update(text).digest('hex').slice(0, 32)

function requestHash(request: object) {
  const keys = new Set<string>()
  JSON.stringify(request, (key, value) => keys.add(key) && value)
  const json = JSON.stringify(request, [...keys].sort())
    .replaceAll('<', '\\u003c')
    .replaceAll('>', '\\u003e')
    .replaceAll('&', '\\u0026')
  return sha(`${Buffer.byteLength(json)}:${json}`)
}

export const ANT_BUNDLE = { format: 'ant', path: '.', targets: ['prod'] }

export async function antWorld(config: WorldOptions['config'] = {}) {
  const world = await createWorld({ config: { bundles: { agents: ANT_BUNDLE }, policy: { mode: 'auto' }, ...config } })
  const { claude } = world.sandbox
  const lock = { version: 1, origin: { workspace_id: claude.workspaceId }, resources: {} }
  const saveLock = () => world.write('claude-lock.json', JSON.stringify(lock, null, 2))

  async function record(key: string, entry: object) {
    lock.resources[key] = entry
    await saveLock()
    return entry as { id: string; version?: string }
  }

  return Object.assign(world, {
    lock,
    saveLock,
    /** Saves a file, and makes or updates its resource with `request`. */
    async antApply(key: string, kind: keyof typeof PREFIX, text: string, request: object) {
      await world.write(key, text)
      const known = lock.resources[key]
      const live = known
        ? await claude.call('POST', `/v1/${kind}s/${known.id}`, request)
        : await claude.seed(`/v1/${kind}s`, { ...request }, { id: `${PREFIX[kind]}_${sha(key).slice(0, 24)}` })
      return record(key, { kind, id: live.id, version: live.version?.toString(), hash: requestHash(request) })
    },
    /** A skill of one file, at a folder or a URL. */
    async antSkill(key: string, name: string) {
      const text = `---\nname: ${name}\ndescription: A skill.\n---\nDo it well.\n`
      if (key.startsWith('.')) await world.write(`${key}/SKILL.md`, text)
      const body = { display_name: name, files: { [`${name}/SKILL.md`]: text } }
      const live = await claude.seed('/v1/skills', body, { id: `skill_${sha(key).slice(0, 24)}` })
      const hash = sha(`dir:${name}\0title:${name}\0path:SKILL.md\0size:${text.length}\0${text}\0`)
      return record(key, { kind: 'skill', id: live.id, version: live.latest_version_id, hash })
    },
  })
}
