import fc from 'fast-check'

// No test may reach a real account through whatever the developer's shell holds.
for (const name of Object.keys(process.env)) {
  if (/^(ANTHROPIC|AWS|HALO|PISTRA|VAULT)_|^(https?|all|no)_proxy$/i.test(name)) delete process.env[name]
}
process.env.AWS_EC2_METADATA_DISABLED = 'true'
// As the command line does. The SDK's notice about Node 20 says nothing about a test.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true'

fc.configureGlobal({ seed: 20261225 })
