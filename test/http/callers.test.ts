import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager'
import { describe, expect, it, vi } from 'vitest'
import { HOUR, SECOND } from '../../shared/core/duration.ts'
import { RemoteError } from '../../shared/core/errors.ts'
import { MAX_SIGN_INS_EACH } from '../../shared/engine/sign-ins.ts'
import { SecretsManagerStore } from '../../shared/runtime/aws/secret-store.ts'
import { refusal, scriptedAws } from '../runtime/scripted-aws.ts'
import { createRig, HTTP, PIPELINE_KEY, PROJECT, READ, type Rig, signed, WRITE } from './rig.ts'
import { visitor } from './visitor.ts'

const DEPLOY = 'dummy-deploy-token-0007'
const BOARD = 'dummy-board-token-0008'
const NEW = 'dummy-new-token-0009'
const LIST = 'ledger/sign-ins.json'
const TOKENS = {
  deploy: { role: 'write', token: { secret: 'api-deploy' } },
  board: { role: 'read', token: { secret: 'api-board' } },
}

async function withNamedTokens(project = '') {
  const rig = await createRig({ project })
  await rig.world.configure({ http: { ...HTTP, tokens: TOKENS } })
  await rig.world.setSecret('api-deploy', DEPLOY)
  await rig.world.setSecret('api-board', BOARD)
  return rig
}

async function signedIn(rig: Rig, token: string, app = rig.app) {
  const browser = visitor(app)
  await browser.submit('/sign-in', { token })
  return browser
}

const statuses = (rig: Rig, ...tokens: string[]) =>
  Promise.all(tokens.map(async (token) => (await rig.get('status', token)).status))

function failReads({ world }: Rig, name: string, error: Error) {
  const { secrets } = world.runtime
  const read = secrets.read.bind(secrets)
  vi.spyOn(secrets, 'read').mockImplementation((at) => (at.endsWith(name) ? Promise.reject(error) : read(at)))
}

describe('a named token', () => {
  it('is named in the history, for what it asks and for what comes of that', async () => {
    const rig = await withNamedTokens(PROJECT)
    const { trace } = (await rig.post('rotate', { name: 'tracker-token' }, DEPLOY)).body
    await rig.settle()
    const events = (await rig.get('history?address=default/secret/tracker-token')).body.items
    expect(events.filter(({ correlationid, data }) => correlationid === trace && data.actor)).toMatchObject([
      { type: 'driftwarden.rotation.completed', data: { actor: 'token:deploy' } },
      { type: 'driftwarden.audit', data: { actor: 'token:deploy' } },
    ])
  })

  it('has its name in the dashboard too, where the shared tokens keep theirs', async () => {
    const rig = await withNamedTokens()
    await (await signedIn(rig, DEPLOY)).submit('/actions/pause', { target: 'prod' })
    await (await signedIn(rig, WRITE)).submit('/actions/scan')
    await rig.post('resume', {}, WRITE)
    const page = await (await (await signedIn(rig, BOARD)).open('/history')).text()
    for (const actor of ['token:deploy', 'dashboard:write', 'api:write']) expect(page).toContain(`by ${actor}`)
  })

  it('has only its role', async () => {
    const rig = await withNamedTokens()
    expect([...(await statuses(rig, BOARD)), (await rig.post('pause', {}, BOARD)).status]).toEqual([200, 403])
  })

  it('gives its name to a shared token with the same value', async () => {
    const rig = await withNamedTokens()
    await rig.world.setSecret('api-deploy', WRITE)
    await rig.post('pause', {}, WRITE)
    expect((await rig.get('status')).body.pause.actor).toBe('token:deploy')
  })

  it('is refused as soon as it is taken out of the config, and so are its sessions', async () => {
    const rig = await withNamedTokens()
    const browser = await signedIn(rig, DEPLOY)
    await rig.world.configure({ http: { ...HTTP, tokens: { board: TOKENS.board } } })
    expect((await browser.open('/')).status).toBe(303)
    expect(await statuses(rig, DEPLOY, BOARD)).toEqual([401, 200])
  })
})

describe('a token that cannot be read', () => {
  it('shuts out only its own callers, when the store refuses', async () => {
    const rig = await withNamedTokens()
    failReads(rig, 'api-read', new RemoteError('InvalidRequestException: it was marked for deletion', 400))
    expect(await statuses(rig, READ, WRITE, BOARD, 'wrong')).toEqual([401, 200, 200, 401])
    expect(rig.world.logs.join()).toContain('marked for deletion')
  })

  it('is told to try again, and not that it is wrong, when the store is down', async () => {
    const rig = await withNamedTokens()
    failReads(rig, 'api-read', new RemoteError('InternalServiceError', 500))
    expect(await statuses(rig, READ, WRITE)).toEqual([503, 200])
  })

  it('is told the same when Secrets Manager throttles every try', async () => {
    const rig = await withNamedTokens()
    const aws = await scriptedAws(...Array(20).fill(refusal('ThrottlingException')))
    // The SDK's own tries wait in real time.
    const client = new SecretsManagerClient({ ...aws.client, maxAttempts: 1 })
    const store = new SecretsManagerStore(client, { prefix: 'driftwarden/test', clock: rig.world.clock })
    failReads(rig, 'api-read', await store.read('config/http/api-read').catch((error) => error))
    expect(await statuses(rig, READ, WRITE)).toEqual([503, 200])
    expect(rig.world.logs.join()).toContain('ThrottlingException')
  })
})

describe('an anonymous caller', () => {
  const post = (rig: Rig, path: string, key: string) =>
    rig.app.request(path, { method: 'POST', body: '{}', headers: signed(key, '{}') })
  const knock = (rig: Rig, at: number) =>
    Promise.all([
      rig.get('status', `wrong-${at}`),
      rig.get('status', null),
      post(rig, '/webhooks/scan', `whsec_${btoa(`wrong-${at}`)}`),
      post(rig, `/webhooks/claude/target-${at}`, PIPELINE_KEY),
      rig.app.request('/', { headers: { cookie: `driftwarden-80=9999999999999.id-${at}.wrong` } }),
      ...['/sign-in', '/sign-in/oidc', '/sign-in/callback', '/nope'].map((path) => rig.app.request(path)),
      visitor(rig.app).submit('/sign-in', { token: `wrong-${at}` }),
      visitor(rig.app).submit('/sign-out'),
    ])
  const KEYS = ['api-board', 'api-deploy', 'api-read', 'api-write', 'pipeline'].map((name) => `config/http/${name}`)

  it.each([
    ['can be read', undefined],
    ['is refused', new RemoteError('AccessDeniedException', 400)],
    ['is down', new RemoteError('InternalServiceError', 500)],
  ])('causes one read of each key in 10 seconds, on any route, while a key %s', async (_, error) => {
    const rig = await withNamedTokens()
    if (error) failReads(rig, 'api-read', error)
    const before = rig.footprint()
    for (let round = 0; round < 2; round++) {
      for (let at = 0; at < 10; at++) {
        await knock(rig, at)
        rig.world.clock.advance(SECOND)
      }
      expect(rig.reads.splice(0).sort()).toEqual(['config', ...KEYS])
    }
    expect(rig.footprint()).toEqual(before)
  })

  it('causes one read with a replaced token or a signed-out cookie, however often it is sent', async () => {
    const rig = await withNamedTokens()
    const browser = await signedIn(rig, WRITE)
    const copied = browser.copy()
    await browser.submit('/sign-out')
    await rig.world.setSecret('api-read', NEW)
    const attempt = async () => [...(await statuses(rig, READ)), (await copied.open('/')).status]
    expect(await attempt()).toEqual([401, 303])
    rig.reads.length = 0
    expect([await attempt(), rig.reads]).toEqual([[401, 303], []])
  })

  it('holds back a new token for at most 10 seconds', async () => {
    const rig = await withNamedTokens()
    await rig.get('status', 'wrong')
    await rig.world.setSecret('api-read', NEW)
    rig.world.clock.advance(10 * SECOND - 1)
    expect(await statuses(rig, NEW)).toEqual([401])
    rig.world.clock.advance(1)
    expect(await statuses(rig, NEW, READ)).toEqual([200, 401])
  })
})

describe('signing out', () => {
  it('ends that session on every replica, and no other', async () => {
    const rig = await createRig({ project: '' })
    const replica = rig.replica()
    const [browser, colleague] = await Promise.all([signedIn(rig, WRITE), signedIn(rig, WRITE, replica)])
    const copied = browser.copy()
    expect((await copied.open('/', replica)).status).toBe(200)
    await browser.submit('/sign-out')
    const before = rig.footprint()
    for (const app of [rig.app, replica, rig.replica()]) {
      expect((await copied.submit('/actions/pause', {}, app)).headers.get('location')).toBe('/sign-in')
      expect((await colleague.open('/', app)).status).toBe(200)
    }
    expect(rig.footprint()).toEqual(before)
  })

  it('does not pass for done when the bucket refuses it', async () => {
    const rig = await createRig({ project: '' })
    const browser = await signedIn(rig, WRITE)
    vi.spyOn(rig.world.runtime.bucket, 'put').mockRejectedValueOnce(new RemoteError('down', 503))
    expect((await browser.submit('/sign-out')).status).toBe(500)
    const copied = browser.copy()
    expect((await browser.submit('/sign-out')).status).toBe(303)
    expect((await copied.open('/')).status).toBe(303)
  })

  it('is implied by signing in as someone else', async () => {
    const rig = await createRig({ project: '' })
    const browser = await signedIn(rig, WRITE)
    const copied = browser.copy()
    await browser.submit('/sign-in', { token: READ })
    expect([(await copied.open('/')).status, (await browser.open('/')).status]).toEqual([303, 200])
  })
})

describe('the list of sessions', () => {
  const stored = async ({ world }: Rig) =>
    JSON.parse(Buffer.from((await world.runtime.bucket.get(LIST)).body).toString()).signIns

  it('drops what has run out, and the oldest of a caller who has too many', async () => {
    const rig = await createRig({ project: '' })
    const [writer, first] = [await signedIn(rig, WRITE), await signedIn(rig, READ)]
    for (let at = 0; at < MAX_SIGN_INS_EACH; at++) await signedIn(rig, READ)
    expect([(await writer.open('/')).status, (await first.open('/')).status]).toEqual([200, 303])
    expect(await stored(rig)).toHaveLength(MAX_SIGN_INS_EACH + 1)
    rig.world.clock.advance(12 * HOUR)
    await signedIn(rig, READ)
    expect(await stored(rig)).toHaveLength(1)
  })

  it('signs everyone out when it is damaged, and is mended by the next sign-in', async () => {
    const rig = await createRig({ project: '' })
    const { bucket } = rig.world.runtime
    const browser = await signedIn(rig, WRITE)
    await bucket.put(LIST, Buffer.from('{'), (await bucket.get(LIST)).etag)
    expect((await browser.open('/')).status).toBe(303)
    expect((await (await signedIn(rig, WRITE)).open('/')).status).toBe(200)
  })
})
