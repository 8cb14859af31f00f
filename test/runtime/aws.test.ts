import { describe, expect, it } from 'vitest'
import type { Job } from '../../shared/core/runtime.ts'
import { Secret } from '../../shared/core/secret.ts'
import { awsRuntime } from '../../shared/runtime/aws/runtime.ts'
import { type Reply, refusal, s3Error, scriptedAws } from './scripted-aws.ts'

async function scripted(...replies: Reply[]) {
  const { calls, client } = await scriptedAws(...replies)
  const runtime = awsRuntime({
    bucket: 'state',
    queueUrls: { scans: 'url/scans', drift: 'url/drift', rotations: 'url/rotations', alerts: 'url/alerts' },
    secretPrefix: 'driftwarden/test',
    kmsKeyId: 'our-key',
    clock: { now: () => new Date(), sleep: async () => {} },
    client,
  })
  return { ...runtime, calls }
}

const ok = { body: {} }

describe('S3', () => {
  it.each([
    [409, 'ConditionalRequestConflict'],
    [412, 'PreconditionFailed'],
    [404, 'NoSuchKey'],
  ])('takes %i %s on a write for a conflict', async (status, code) => {
    const { bucket } = await scripted(s3Error(status, code))
    expect(await bucket.put('a', Buffer.from('x'), '"1"')).toBe('conflict')
  })

  it.each([
    [403, 'AccessDenied'],
    [404, 'NoSuchBucket'],
  ])('never takes %i %s for an absent object or a conflict', async (status, code) => {
    const { bucket } = await scripted(s3Error(status, code), s3Error(status, code))
    await expect(bucket.get('a')).rejects.toThrow(`Could not read s3://state/a: ${code}`)
    await expect(bucket.put('a', Buffer.from('x'), '"1"')).rejects.toThrow(`Could not write s3://state/a: ${code}`)
  })

  it('lists every page, or fails', async () => {
    const page = (key: string, more = '') => ({
      body: `<ListBucketResult><Contents><Key>${key}</Key><ETag>"1"</ETag></Contents>${more}</ListBucketResult>`,
    })
    const first = page('a', '<NextContinuationToken>next</NextContinuationToken>')
    const { bucket } = await scripted(first, page('b'), first, s3Error(403, 'AccessDenied'))
    expect(await bucket.list('')).toMatchObject([{ key: 'a' }, { key: 'b' }])
    await expect(bucket.list('')).rejects.toThrow('Could not list')
  })
})

describe('SQS', () => {
  const job: Job = { type: 'scan', scope: 'prod', trace: 't' }
  const failing = (Id: string, SenderFault: boolean) => ({ body: { Failed: [{ Id, SenderFault, Code: 'Trouble' }] } })

  it('sends each type of job to its queue', async () => {
    const { queue, calls } = await scripted(ok, ok, ok, ok)
    await queue.send((['scan', 'reconcile', 'rotate', 'notify'] as const).map((type) => ({ ...job, type })))
    expect(calls.map((call) => call.QueueUrl)).toEqual(['url/scans', 'url/drift', 'url/rotations', 'url/alerts'])
  })

  it('gives equal jobs different deduplication ids, and sends again only the entry that failed', async () => {
    const { queue, calls } = await scripted(failing('1', false), ok)
    await queue.send([job, job])
    const [[first, second], retried] = calls.map((call) => call.Entries)
    expect(first.MessageGroupId).toBe('prod')
    expect(first.MessageDeduplicationId).not.toBe(second.MessageDeduplicationId)
    expect(retried).toEqual([second])
  })

  it.each([
    { senderFault: true, tries: 1 },
    { senderFault: false, tries: 3 },
  ])('fails after $tries when an entry is still refused under HTTP 200', async ({ senderFault, tries }) => {
    const { queue, calls } = await scripted(...Array(5).fill(failing('0', senderFault)))
    await expect(queue.send([job])).rejects.toThrow('The scans queue refused 1 of 1 jobs: Trouble')
    expect(calls).toHaveLength(tries)
  })
})

describe('Secrets Manager', () => {
  const location = 'bundles/default/token'
  const name = 'driftwarden/test/bundles/default/token'
  const arn = 'arn:aws:secretsmanager:us-east-1:123456789012:secret:team/key-AbCdEf'
  const value = new Secret('canary')
  const notFound = refusal('ResourceNotFoundException')
  const elsewhere = refusal('InvalidParameterException')
  const current = (id: string) => ({ body: { VersionIdsToStages: { [id]: ['AWSCURRENT'] }, LastChangedDate: 9 } })
  const moves = (calls: Record<string, unknown>[]) =>
    calls
      .filter((call) => call.operation === 'UpdateSecretVersionStage')
      .map((call) => [call.VersionStage, call.RemoveFromVersionId, call.MoveToVersionId])

  it('creates a secret on its first stage, with our key, and puts again if someone else just did', async () => {
    const { secrets, calls } = await scripted(notFound, refusal('ResourceExistsException'), ok)
    await secrets.stage(location, 'v1', value)
    const put = { operation: 'PutSecretValue', SecretId: name, ClientRequestToken: 'v1', VersionStages: ['AWSPENDING'] }
    const create = { operation: 'CreateSecret', Name: name, ClientRequestToken: 'v1', KmsKeyId: 'our-key' }
    expect(calls).toMatchObject([put, create, put])
  })

  it('does not try to create an ARN', async () => {
    const { secrets, calls } = await scripted(notFound)
    await expect(secrets.stage(arn, 'v1', value)).rejects.toThrow(`${arn}: ResourceNotFoundException`)
    expect(calls).toHaveLength(1)
  })

  it('fails when a version already holds another value', async () => {
    const { secrets } = await scripted(refusal('ResourceExistsException'))
    await expect(secrets.stage(location, 'v1', value)).rejects.toThrow('ResourceExistsException')
  })

  it('takes AWSCURRENT from its holder, and then clears AWSPENDING', async () => {
    const { secrets, calls } = await scripted(current('v1'), ok, ok)
    await secrets.promote(location, 'v2')
    expect(moves(calls)).toEqual([
      ['AWSCURRENT', 'v1', 'v2'],
      ['AWSPENDING', 'v2', undefined],
    ])
  })

  it('waits for a secret that it has just created to be found, before it moves the labels', async () => {
    const { secrets, calls } = await scripted(notFound, ok, notFound, notFound, notFound, ok, notFound, ok)
    await secrets.stage(location, 'v1', value)
    await secrets.promote(location, 'v1')
    expect(moves(calls).map(([label]) => label)).toEqual([...Array(3).fill('AWSCURRENT'), 'AWSPENDING', 'AWSPENDING'])
  })

  it('waits for a secret that someone else has just created', async () => {
    const { secrets, calls } = await scripted(notFound, refusal('ResourceExistsException'), notFound, ok)
    await secrets.stage(location, 'v1', value)
    expect(calls).toHaveLength(4)
  })

  it('gives up on a secret that is never found', async () => {
    const { secrets } = await scripted(...Array(7).fill(notFound))
    await expect(secrets.promote(location, 'v1')).rejects.toThrow(`${name}: ResourceNotFoundException`)
  })

  it.each([
    ['team/key', true],
    [arn, true],
    [location, false],
  ])('says whether a deploy parameter would let it read %s', async (at, isOutside) => {
    const { secrets } = await scripted(refusal('AccessDeniedException'))
    const { message } = await secrets.read(at).catch((error) => error)
    expect(/outsideSecrets.*outsideKeys/.test(message)).toBe(isOutside)
  })

  it('still rolls back when a stale read shows the old version as current', async () => {
    const { secrets, calls } = await scripted(current('v1'), elsewhere, current('v2'), ok, elsewhere)
    await secrets.promote(location, 'v1')
    expect(moves(calls)).toContainEqual(['AWSCURRENT', 'v2', 'v1'])
  })

  it('dates the current version by its creation, not by the last change to the secret', async () => {
    const { secrets } = await scripted(current('v1'), { body: { Versions: [{ VersionId: 'v1', CreatedDate: 1 }] } })
    expect(await secrets.current(location)).toEqual({ id: 'v1', createdAt: new Date(1000) })
  })

  it('has no current version of a secret that awaits deletion', async () => {
    const { secrets } = await scripted({ body: { ...current('v1').body, DeletedDate: 10 } })
    expect(await secrets.current(location)).toBeUndefined()
  })

  it('knows the location of a name', async () => {
    const { secrets } = await scripted()
    const outside = ['team/key', 'driftwarden/test/other', 'driftwarden/prod/bundles/default/token']
    expect([name, ...outside].map((each) => secrets.locationOf(each))).toEqual([location, ...outside])
  })

  it('gives up on a label that will not move', async () => {
    const { secrets } = await scripted(...[1, 2, 3, 4].flatMap(() => [current('v1'), elsewhere]))
    await expect(secrets.promote(location, 'v2')).rejects.toThrow('Could not make version v2')
  })

  it('never takes a refusal or a binary value for an absent secret', async () => {
    const denied = refusal('AccessDeniedException')
    const { secrets } = await scripted(denied, denied, { body: { SecretBinary: 'AAAA' } })
    await expect(secrets.read(location)).rejects.toThrow(`Could not read the secret ${name}: AccessDeniedException`)
    await expect(secrets.current(location)).rejects.toThrow('AccessDeniedException')
    await expect(secrets.read(location)).rejects.toThrow('store its value as a string')
  })

  it('sweeps names with one listing and ARNs one by one, past an ARN that it may not see', async () => {
    const entry = (Name: string) => ({
      Name,
      LastChangedDate: 2,
      SecretVersionsToStages: { old: ['AWSPREVIOUS'], new: ['AWSCURRENT'] },
    })
    const { secrets, calls } = await scripted(
      { body: { SecretList: [entry(name)], NextToken: 'next' } },
      { body: { SecretList: [entry('team/key')] } },
      refusal('AccessDeniedException'),
      current('v9'),
    )
    const swept = await secrets.sweep([location, 'internal/key', 'team/key', `${arn}-denied`, arn])
    expect([...swept].map(([at, { id }]) => [at, id])).toEqual([
      [location, 'new'],
      ['team/key', 'new'],
      [arn, 'v9'],
    ])
    expect(calls[0]?.Filters).toEqual([{ Key: 'name', Values: ['driftwarden/test/', 'team/key'] }])
  })
})
