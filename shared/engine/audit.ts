import { Journal } from '../ledger/journal.ts'
import { type Page, SERVICE_PAGE } from '../ledger/page.ts'
import type { Engine } from './engine.ts'
import { alertAbout, updateService } from './engine.ts'

/** Records who did something, in the same write as any change that it makes to the service's page. */
export async function audit(
  engine: Engine,
  action: string,
  subject: string,
  message: string,
  change?: (draft: Page) => void,
): Promise<void> {
  const page = await updateService(engine, (draft) => {
    change?.(draft)
    new Journal(engine, SERVICE_PAGE, draft).audit(action, subject, message)
  })
  await alertAbout(engine, page)
}
