import type { FC, PropsWithChildren } from 'hono/jsx'
import { digest } from '../../../core/data.ts'
import type { SecretSummary } from '../../../usecases/queries/list-secrets.ts'
import { link, type Query } from '../links.ts'
import type { View } from '../view.ts'

/** The actions that have a button, and what the next page says of each. */
export const NOTICES = {
  scan: 'A scan is queued.',
  reconcile: 'Reconciling is queued. The history will show what it did.',
  rotate: 'The rotation is queued. The history will show how it went.',
  pause: 'Unattended writes are paused. Scans and alerts go on.',
  resume: 'Unattended writes are back on, except where a pause is shown below. What was held back is queued.',
}

/** Each of those, and what it says to the second click of a double click. */
export const ALL_NOTICES = { ...NOTICES, overtaken: 'It had already been rotated, so nothing more was issued.' }

interface ActionProps {
  view: View
  name: keyof typeof NOTICES
  input?: Query
  look?: 'primary' | 'small'
  /** Asked in a popover before anything is sent. */
  confirm?: { question: string; consequence: string }
}

export const Hidden: FC<{ fields: Query }> = ({ fields }) => (
  <>
    {Object.entries(fields).map(
      ([name, value]) => value !== undefined && <input type="hidden" name={name} value={value} />,
    )}
  </>
)

export const Action: FC<PropsWithChildren<ActionProps>> = ({ view, name, input, look, confirm, children }) => {
  if (view.role !== 'write') return null
  const id = `confirm-${digest([name, input])}`
  return (
    <form method="post" action={`/actions/${name}`}>
      <Hidden fields={{ ...input, back: link(view.path, view.query) }} />
      <button type={confirm ? 'button' : 'submit'} class={look} popovertarget={confirm && id}>
        {children}
      </button>
      {confirm && (
        <div id={id} popover="auto" role="dialog" aria-label={confirm.question}>
          <h2>{confirm.question}</h2>
          <p class="muted">{confirm.consequence}</p>
          <div class="actions">
            <button type="button" popovertarget={id} popovertargetaction="hide" autofocus>
              Cancel
            </button>
            <button type="submit" class="primary">
              {children}
            </button>
          </div>
        </div>
      )}
    </form>
  )
}

type ButtonProps = Pick<ActionProps, 'view' | 'look'>

export const Reconcile: FC<ButtonProps & { address: string }> = ({ address, ...button }) => {
  const confirm = {
    question: `Reconcile ${address}?`,
    consequence:
      'What is missing is created, and live changes are overwritten. Nothing is archived, deleted or replaced.',
  }
  return (
    <Action {...button} name="reconcile" input={{ address }} confirm={confirm}>
      Reconcile
    </Action>
  )
}

export const Rotate: FC<ButtonProps & { secret: SecretSummary }> = ({
  secret: { address, issuer, state, generation },
  ...button
}) => {
  // An issuer with a dot is a platform's kind, whose tokens only a signed-in person can mint.
  const canWork = issuer ? !issuer.includes('.') : state === 'current'
  const verb = issuer ? 'Rotate' : 'Resend'
  const consequence = issuer
    ? 'A new value is issued and delivered. The old one works until every consumer has moved on, and the overlap has passed.'
    : 'It has no issuer, so nothing is replaced: the current value is sent to its consumers again.'
  return canWork ? (
    <Action
      {...button}
      name="rotate"
      input={{ name: address, generation }}
      confirm={{ question: `${verb} ${address}?`, consequence }}
    >
      {verb}
    </Action>
  ) : null
}
