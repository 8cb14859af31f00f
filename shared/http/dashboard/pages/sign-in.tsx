import type { FC } from 'hono/jsx'
import { type Notice, noticeText } from '../notices.ts'
import { Hidden } from '../parts/actions.tsx'
import { Brand, Document } from '../parts/layout.tsx'

export interface SignInProps {
  back: string
  /** Set where there is single sign-on. */
  provider?: { href: string; host: string }
  refusal?: string
  notice?: Notice
}

export const SignIn: FC<SignInProps> = ({ back, provider, refusal, notice }) => (
  <Document title="Sign in">
    <main class="alone">
      <Brand />
      <form class="card" method="post" action="/sign-in">
        <h1>Sign in</h1>
        {refusal && (
          <p class="notice critical" role="alert">
            {refusal}
          </p>
        )}
        {notice?.outcome === 'lapsed' && (
          <p class="notice high" role="alert">
            {noticeText(notice)}
          </p>
        )}
        {/* A link, since the content security policy lets no form lead to another site. */}
        {provider && (
          <a class="button primary" href={provider.href}>
            Continue with {provider.host}
          </a>
        )}
        <Hidden fields={{ back }} />
        <label>
          {provider ? 'Or use an API token' : 'API token'}
          <input type="password" name="token" autocomplete="current-password" required autofocus={!provider} />
        </label>
        <button type="submit" class={provider ? undefined : 'primary'}>
          Sign in
        </button>
        {!provider && (
          <p class="muted">
            Enter the value of a token that <code>driftwarden.yaml</code> names under <code>http</code>, or open the
            link that <code>driftwarden serve</code> printed.
          </p>
        )}
      </form>
    </main>
  </Document>
)
