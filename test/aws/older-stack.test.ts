import { expect, it, onTestFinished } from 'vitest'
import { FORMAT } from '../../shared/core/format.ts'
import { connectStack } from '../../shared/wiring/stack/connect.ts'
import { packagedTemplate } from '../infra/package.ts'
import { STACK } from '../infra/template.ts'
import { startMoto } from '../support/moto.ts'
import { createStack } from './deployed.ts'

it('says which format its functions write', async () => {
  expect((await packagedTemplate({})).Outputs.Format.Value).toBe(String(FORMAT))
})

it("reads an older stack's bucket, and asks for a deploy before it writes there", async () => {
  const moto = await startMoto()
  onTestFinished(moto.stop)
  await createStack(moto, {}, (template) => delete template.Outputs.Format)
  const { bucket } = await connectStack(STACK, moto.client)
  await expect(bucket.put('ledger/service.json', Buffer.from('{}'), null)).rejects.toThrow('deploy this version first')
  expect(await bucket.list('')).toEqual([])
})
