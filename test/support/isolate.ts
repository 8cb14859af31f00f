import fc from 'fast-check'

// No test may reach a real account through whatever the developer's shell holds.
for (const name of Object.keys(process.env)) {
  if (/^(ANTHROPIC|AWS|HALO|PISTRA|VAULT)_|^(https?|all|no)_proxy$/i.test(name)) delete process.env[name]
}
process.env.AWS_EC2_METADATA_DISABLED = 'true'

fc.configureGlobal({ seed: 20261225 })
