import { spawnSync } from 'node:child_process'
import { dirname, join } from 'node:path'
import { expect, it } from 'vitest'
import { packagedTemplate } from '../infra/package.ts'
import { findTool } from '../support/moto.ts'

function cfnLint(template: object) {
  // conda-forge's launcher is broken, so the Python beside it runs the module.
  const python = join(dirname(findTool('cfn-lint')), 'python3')
  const { stdout, stderr } = spawnSync(python, ['-c', 'from cfnlint.runner import main; main()', '--format', 'json'], {
    input: JSON.stringify(template),
    encoding: 'utf8',
  })
  if (!stdout) throw new Error(`cfn-lint did not run:\n${stderr}`)
  return JSON.parse(stdout).map(({ Rule, Message }) => `${Rule.Id} ${Message}`)
}

it('cfn-lint has nothing to say of the template, but for the DependsOn lines that the framework adds', async () => {
  const remarks = cfnLint(await packagedTemplate({ apiRate: '5', logDays: '90', scanAlarmMinutes: '60' }))
  expect(remarks.length).toBeGreaterThan(0)
  expect(remarks.filter((remark: string) => !remark.startsWith('W3005'))).toEqual([])
})
