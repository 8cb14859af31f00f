import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { KEYS } from '../../../sandbox/sandbox.ts'
import type { Fields } from '../../../shared/core/data.ts'
import type { Issuer } from '../../../shared/core/issuer.ts'
import { sameDescription, splitMarker, withMarker } from '../../../shared/platforms/halos/description.ts'
import { connectHalos, TOKENS, token } from './connect.ts'

const intent = { id: '3f1c9a52-7d0e-4b6a-9c11-5e8f2a7b4d63', at: new Date(0) }

async function issuing(spec: Fields = {}) {
  const halos = await connectHalos({ session: KEYS.halosSession })
  const issuer = token.issuer?.(halos.client, token.normalise({ role: 'viewer', ...spec }, 'ci')) as Required<Issuer>
  return { ...halos, issuer }
}

describe('minting a Halos token', () => {
  it('needs a person, and sends nothing without one', async () => {
    const { client, sent } = await connectHalos()
    const issuer = token.issuer?.(client, { name: 'ci', role: 'viewer' })
    expect(issuer?.needsPerson).toContain('HALO_SESSION')
    await expect(issuer?.issue(intent)).rejects.toThrow('HALO_SESSION')
    expect(sent).toEqual([])
  })

  it('gives a working, protected value with its expiry, and lists it as declared', async () => {
    const { issuer, sandbox, look, protectedValues } = await issuing({ ttl: '90m', description: 'For CI' })
    const { value, handle } = await issuer.issue(intent)
    expect(issuer.needsPerson).toBeUndefined()
    expect(sandbox.halos.accepts(value.reveal())).toBe(true)
    expect(protectedValues).toEqual([value.reveal()])
    expect(value.expiresAt).toEqual(new Date('2027-01-04T10:30:00Z'))
    const [live] = await token.list(look())
    expect(live).toMatchObject({ id: handle, marker: intent.id, expiresAt: value.expiresAt?.toISOString() })
    expect(live?.spec).toEqual({ name: 'ci', role: 'viewer', ttl: '1h30m', description: 'For CI' })
  })

  it('finds the token whose reply was lost, and no other', async () => {
    const { issuer, sandbox } = await issuing()
    await issuer.issue({ ...intent, id: 'another' })
    sandbox.fault({ method: 'POST', path: TOKENS, drop: 'after', times: 1 })
    await expect(issuer.issue(intent)).rejects.toMatchObject({ refused: false })
    const [, lost, ...more] = sandbox.halos.tokens()
    expect(more).toEqual([])
    expect(await issuer.strays(intent)).toEqual([lost?.id])
    await issuer.revoke({ id: intent.id, handle: lost?.id })
    expect(await issuer.strays(intent)).toEqual([])
  })

  it("passes on Halos's reason for refusing", async () => {
    const { issuer } = await issuing({ scope: { rings: ['ring9'] } })
    await expect(issuer.issue(intent)).rejects.toMatchObject({
      refused: true,
      message: expect.stringContaining('ring9'),
    })
  })

  it('fits any description and its marker in 256 bytes, and reads both back', () => {
    const descriptions = fc.string({ unit: 'grapheme', maxLength: 200, size: 'max' }).map((text) => text.trim())
    const property = fc.property(descriptions, fc.stringMatching(/^[\w-]{1,64}$/), (description, marker) => {
      const sent = withMarker(description, marker)
      expect(Buffer.byteLength(sent)).toBeLessThanOrEqual(256)
      expect(Buffer.from(sent).toString()).toBe(sent)
      expect(splitMarker(sent).marker).toBe(marker)
      expect(sameDescription(description, splitMarker(sent).description)).toBe(true)
      expect(sameDescription(`x${description}`, splitMarker(sent).description)).toBe(false)
    })
    fc.assert(property, { seed: 1, numRuns: 200 })
    expect(sameDescription('For CI', 'For…')).toBe(false)
  })
})

describe('revoking a Halos token', () => {
  it('works by handle or by value, with no session, and can be repeated', async () => {
    const { client, sandbox, look } = await connectHalos()
    const { issuer: minter } = await issuing()
    const { value, handle = '' } = await minter.issue(intent)
    await sandbox.halos.call('POST', TOKENS, { name: 'ci', role: 'viewer' })
    const issuer = token.issuer?.(client, { name: 'ci', role: 'viewer' }) as Required<Issuer>

    await issuer.revoke({ id: intent.id })
    expect(await issuer.isRevoked(handle)).toBe(false)
    await issuer.revoke({ id: intent.id, value })
    expect(await issuer.isRevoked(handle)).toBe(true)
    await issuer.revoke({ id: intent.id, handle })
    expect(await token.list(look())).toMatchObject([{ id: handle, ended: 'revoked' }])
  })

  it('takes a 404 for success only where the list agrees', async () => {
    const { issuer, sandbox } = await issuing()
    const { handle } = await issuer.issue(intent)
    await issuer.revoke({ id: intent.id, handle: 'f'.repeat(16) })
    sandbox.fault({ method: 'POST', status: 404 })
    await expect(issuer.revoke({ id: intent.id, handle })).rejects.toThrow('404')
  })

  it('does not take a maintenance page for a revocation', async () => {
    const { issuer, sandbox } = await issuing()
    const { handle } = await issuer.issue(intent)
    sandbox.fault({ maintenancePage: true })
    await expect(issuer.revoke({ id: intent.id, handle })).rejects.toThrow('not with the JSON expected')
  })

  it('tells an expired token from a revoked one', async () => {
    const { issuer, clock, look } = await issuing({ ttl: '1h' })
    const { handle = '' } = await issuer.issue(intent)
    await clock.sleep(3_600_000)
    expect(await token.list(look())).toMatchObject([{ ended: 'expired' }])
    expect(await issuer.isRevoked(handle)).toBe(false)
  })
})
