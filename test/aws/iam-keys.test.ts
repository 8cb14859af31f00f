import {
  CreateAccessKeyCommand,
  CreateUserCommand,
  DeleteAccessKeyCommand,
  IAMClient,
  ListAccessKeysCommand,
} from '@aws-sdk/client-iam'
import { afterAll, afterEach, beforeAll, expect, it, vi } from 'vitest'
import { MINUTE } from '../../shared/core/duration.ts'
import { bundlePage } from '../../shared/ledger/page.ts'
import { doctor } from '../../shared/usecases/queries/doctor.ts'
import { secret } from '../support/declarations.ts'
import { fakeClock } from '../support/fake-clock.ts'
import { awsEnvironment, startMoto } from '../support/moto.ts'
import { loseReply, startRelay } from '../support/relay.ts'
import { createWorld } from '../support/world.ts'

const CREATE = /Action=CreateAccessKey/
const WHO_AM_I = /Action=GetCallerIdentity/

let moto: Awaited<ReturnType<typeof startMoto>>
let users = 0
beforeAll(async () => {
  moto = await startMoto()
})
afterAll(() => moto?.stop())
afterEach(() => vi.unstubAllEnvs())

const awsError = (status: number, code: string) =>
  new Response(`<ErrorResponse><Error><Code>${code}</Code><Message>${code}</Message></Error></ErrorResponse>`, {
    status,
  })

async function setUp() {
  const UserName = `agent-${++users}`
  const iam = new IAMClient(moto.client)
  await iam.send(new CreateUserCommand({ UserName, Path: '/bots/' }))
  const relay = await startRelay(moto.endpoint)
  for (const [name, value] of Object.entries(awsEnvironment(relay.url))) vi.stubEnv(name, value)
  const clock = fakeClock(new Date().toISOString())
  const world = await createWorld({ targets: [], clock, config: { iam_users: [UserName] } })
  await world.declare([secret('aws', { issuer: { type: 'aws_iam', user: UserName }, every: '1d' })])
  return {
    world,
    relay,
    keys: async () =>
      (await iam.send(new ListAccessKeysCommand({ UserName }))).AccessKeyMetadata.map((key) => key.AccessKeyId),
    current: async () => JSON.parse(await world.secret('aws')).access_key_id,
    rotate: async () => (await world.rotate('aws')).rotations[0],
    makeByHand: async () => (await iam.send(new CreateAccessKeyCommand({ UserName }))).AccessKey.AccessKeyId,
    deleteByHand: (AccessKeyId: string) => iam.send(new DeleteAccessKeyCommand({ UserName, AccessKeyId })),
    async scanAfter(minutes: number) {
      clock.advance(minutes * MINUTE)
      return (await world.scan()).remaining
    },
    check: async () => (await doctor(world.engine())).find(({ name }) => name.startsWith('issuer of')),
  }
}

it('keeps both keys through the overlap, in which no other rotation starts', async () => {
  const { keys, current, rotate, scanAfter, check } = await setUp()
  expect(await check()).toMatchObject({ ok: true, detail: expect.stringContaining('has 0 keys') })
  await rotate()
  const first = await current()
  await rotate()
  expect(await keys()).toEqual([first, await current()])
  expect(await rotate()).toMatchObject({ outcome: 'blocked', message: expect.stringContaining('overlap') })
  expect(await check()).toMatchObject({ ok: true })
  expect(await scanAfter(61)).toEqual([])
  expect(await keys()).toEqual([await current()])
})

it("is blocked while someone else's key fills the slot, and goes on once that is deleted", async () => {
  const { keys, current, rotate, scanAfter, makeByHand, deleteByHand, check } = await setUp()
  const theirs = await makeByHand()
  await rotate()
  const ours = await current()
  const cause = expect.stringContaining(`1 access key that Driftwarden did not make (…${theirs.slice(-4)})`)
  expect(await check()).toMatchObject({ ok: false, detail: cause })
  expect(await scanAfter(25 * 60)).toMatchObject([{ type: 'blocked', message: cause }])
  expect(await keys()).toEqual([theirs, ours])

  await deleteByHand(theirs)
  expect(await scanAfter(5)).toEqual([])
  expect(await keys()).toEqual([ours, await current()])
})

it('deletes the key whose reply was lost, and neither an earlier key nor its own next one', async () => {
  const { relay, keys, current, rotate, scanAfter, makeByHand } = await setUp()
  const theirs = await makeByHand()
  relay.once(CREATE, loseReply)
  expect(await rotate()).toMatchObject({ outcome: 'failed' })
  expect(relay.seen.filter(({ body }) => CREATE.test(body))).toHaveLength(1)
  expect(await keys()).toEqual([theirs])

  // This call never arrives, so its key is looked for while the next one is made.
  relay.once(CREATE, () => undefined)
  await rotate()
  // Scripted, so that moto sees no use of it that would mark it as someone's.
  relay.once(WHO_AM_I, () => new Response(identity(`user/bots/agent-${users}`)))
  await rotate()
  await scanAfter(1)
  expect(await keys()).toEqual([theirs, await current()])
})

it('leaves a key that someone made just as its own call was refused', async () => {
  const { relay, keys, current, rotate, scanAfter, makeByHand } = await setUp()
  await rotate()
  let theirs = ''
  relay.once(CREATE, async (forward) => {
    theirs = await makeByHand()
    return forward()
  })
  expect(await rotate()).toMatchObject({ outcome: 'failed', message: expect.stringContaining('quota') })
  await scanAfter(1)
  expect(await keys()).toEqual([await current(), theirs])
})

// moto accepts any key at once, so these replies are scripted.
it('waits for a new key to be accepted', async () => {
  const { relay, rotate } = await setUp()
  for (let refusals = 0; refusals < 5; refusals++) relay.once(WHO_AM_I, () => awsError(403, 'InvalidClientTokenId'))
  expect(await rotate()).toMatchObject({ outcome: 'rotated' })
  expect(relay.seen.filter(({ body }) => WHO_AM_I.test(body))).toHaveLength(6)
})

it.each([
  ['is never accepted', 20, () => awsError(403, 'InvalidClientTokenId'), 'could not use the new key'],
  ['is taken for someone else', 1, () => new Response(identity('user/moto')), 'belongs to arn:aws:iam'],
])('deletes a new key that %s', async (_how, times, reply, cause) => {
  const { world, relay, keys, rotate } = await setUp()
  for (let armed = 0; armed < times; armed++) relay.once(WHO_AM_I, reply)
  expect(await rotate()).toMatchObject({ outcome: 'failed', message: expect.stringContaining(cause) })
  expect([await keys(), await world.secret('aws')]).toEqual([[], undefined])
})

it('takes a key that is gone already as deleted', async () => {
  const { current, rotate, scanAfter, deleteByHand } = await setUp()
  await rotate()
  const first = await current()
  await rotate()
  await deleteByHand(first)
  expect(await scanAfter(61)).toEqual([])
})

it('deletes an old key by its stored value, where the ledger has lost its id', async () => {
  const { world, keys, current, rotate, scanAfter } = await setUp()
  await rotate()
  await rotate()
  await world.engine().ledger.update(bundlePage('default'), ({ secrets }) => {
    const record = structuredClone(secrets.get('default/secret/aws'))
    record.values[0].handle = undefined
    secrets.set('default/secret/aws', record)
  })
  await scanAfter(61)
  expect(await keys()).toEqual([await current()])
})

function identity(resource: string) {
  const result = `<GetCallerIdentityResult><Arn>arn:aws:iam::123456789012:${resource}</Arn></GetCallerIdentityResult>`
  return `<GetCallerIdentityResponse>${result}</GetCallerIdentityResponse>`
}
