import type { FC } from 'hono/jsx'
import type { Problem } from '../../problem.ts'
import { Brand, Document } from '../parts/layout.tsx'
import { Message } from '../parts/text.tsx'

export const Failure: FC<{ problem: Problem; back: string }> = ({ problem: { status, title, detail }, back }) => {
  const heading = status === 422 ? 'That cannot be done' : title
  return (
    <Document title={heading}>
      <main class="alone">
        <Brand />
        <div class="card">
          <h1>{heading}</h1>
          <Message text={detail} />
          <a class="button" href={back}>
            Go back
          </a>
        </div>
      </main>
    </Document>
  )
}
