import { claude } from '../../../shared/platforms/claude/platform.ts'
import { describeKind } from '../kind-suite.ts'
import { label, metadata, shape, text } from './arbitraries.ts'
import { edits, metadataTampers } from './tampering.ts'

const edit = edits('memory_stores')

describeKind({
  platform: claude,
  kind: 'claude.memory_store',
  spec: { name: 'Notes', description: 'What customers said', metadata: { team: 'platform' } },
  tampers: [
    { path: 'name', tamper: edit({ name: 'x' }) },
    { path: 'description', tamper: edit({ description: '' }) },
    { path: 'description', title: 'none declared', spec: {}, tamper: edit({ description: 'x' }) },
    ...metadataTampers(edit),
  ],
  specs: shape({}, { name: label, description: text, metadata }),
})
