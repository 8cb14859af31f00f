import type { Child, FC, PropsWithChildren } from 'hono/jsx'
import { ASSETS } from '../assets.ts'
import { link, localPath } from '../links.ts'
import { noticeText } from '../notices.ts'
import type { View } from '../view.ts'
import { Time } from './text.tsx'

const SECTIONS = [
  ['/', 'Overview'],
  ['/findings', 'Findings'],
  ['/resources', 'Resources'],
  ['/secrets', 'Secrets'],
  ['/history', 'History'],
]

export const Document: FC<PropsWithChildren<{ title: string }>> = ({ title, children }) => (
  <html lang="en">
    <head>
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width, initial-scale=1" />
      <title>{`${title} · Driftwarden`}</title>
      <link rel="stylesheet" href={ASSETS.styles.path} />
      <link rel="icon" href={ASSETS.mark.path} />
    </head>
    <body>{children}</body>
  </html>
)

export const Brand: FC = () => (
  <a class="brand" href="/">
    <img src={ASSETS.mark.path} alt="" width="28" height="28" />
    Driftwarden
  </a>
)

interface LayoutProps {
  view: View
  title: string
  /** The title, unless this is given. */
  heading?: Child
  lead?: Child
  actions?: Child
}

export const Layout: FC<PropsWithChildren<LayoutProps>> = ({ view, title, heading, lead, actions, children }) => {
  const { notice, pauses, now } = view
  return (
    <Document title={title}>
      <a class="skip" href="#main">
        Skip to content
      </a>
      <header class="bar">
        <Brand />
        <nav aria-label="Sections">
          {SECTIONS.map(([path, name]) => (
            <a href={path} aria-current={path === view.path ? 'page' : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <form method="post" action="/sign-out">
          <span class="who">
            {!view.actor.startsWith('dashboard:') && <span>{view.actor.replace(/^user:/, '')}</span>}
            <span class="muted">{view.role === 'write' ? 'Read and write' : 'Read only'}</span>
          </span>
          <button type="submit" class="small">
            Sign out
          </button>
        </form>
      </header>
      <main id="main">
        {notice?.outcome === 'lapsed' && (
          <p class="notice high" role="alert">
            {noticeText(notice)}
          </p>
        )}
        {notice && notice.outcome !== 'lapsed' && (
          <p class="notice good" role="status">
            {noticeText(notice)} <a href={localPath(link(view.path, view.query))}>Refresh</a>
          </p>
        )}
        <div class="heading">
          <div>
            <h1>{heading ?? title}</h1>
            {lead && <p class="muted">{lead}</p>}
          </div>
          <div class="actions">{actions}</div>
        </div>
        {pauses.map(({ actor, at, target, reason }) => (
          <p class="notice low">
            {actor} paused {target ? `unattended writes to ${target}` : 'all unattended writes'}{' '}
            <Time at={at} now={now} />
            {reason ? `: ${reason}` : '.'}
          </p>
        ))}
        {children}
      </main>
    </Document>
  )
}

export const Card: FC<PropsWithChildren<{ title: Child; aside?: Child }>> = ({ title, aside, children }) => (
  <section class="card">
    <header>
      <h2>{title}</h2>
      {aside}
    </header>
    {children}
  </section>
)

export const Empty: FC<PropsWithChildren> = ({ children }) => <p class="empty">{children}</p>
