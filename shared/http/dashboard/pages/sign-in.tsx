import type { FC } from 'hono/jsx'
import { type Notice, noticeText } from '../notices.ts'
import { Hidden } from '../parts/actions.tsx'
import { Brand, Document } from '../parts/layout.tsx'

const REFUSALS = {
  token: 'That token was not accepted. Check that driftwarden.yaml names it, and that its secret has a value.',
  link: 'That link does not sign in. Use the one that the running server printed, or enter a token.',
}

interface SignInProps {
  back: string
  refused?: keyof typeof REFUSALS
  notice?: Notice
}

export const SignIn: FC<SignInProps> = ({ back, refused, notice }) => (
  <Document title="Sign in">
    <main class="alone">
      <Brand />
      <form class="card" method="post" action="/sign-in">
        <h1>Sign in</h1>
        {refused && (
          <p class="notice critical" role="alert">
            {REFUSALS[refused]}
          </p>
        )}
        {notice?.outcome === 'lapsed' && (
          <p class="notice high" role="alert">
            {noticeText(notice)}
          </p>
        )}
        <Hidden fields={{ back }} />
        <label>
          API token
          <input type="password" name="token" autocomplete="current-password" required autofocus />
        </label>
        <button type="submit" class="primary">
          Sign in
        </button>
        <p class="muted">
          Enter the value of <code>http.read_token</code> or <code>http.write_token</code>, or open the link that{' '}
          <code>driftwarden serve</code> printed.
        </p>
      </form>
    </main>
  </Document>
)
