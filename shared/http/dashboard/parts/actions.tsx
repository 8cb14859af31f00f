import type { FC, PropsWithChildren } from 'hono/jsx'
import { digest } from '../../../core/data.ts'
import type { DesiredState } from '../../../core/desired-state.ts'
import { whyNotReconcile, whyNotRotate } from '../../../usecases/commands/request.ts'
import type { SecretSummary } from '../../../usecases/queries/list-secrets.ts'
import { link, type Query } from '../links.ts'
import type { Button } from '../notices.ts'
import type { View } from '../view.ts'
import { Message } from './text.tsx'

interface ActionProps {
  view: View
  name: Button
  input?: Query
  look?: 'primary' | 'small'
  /** Asked in a popover before anything is sent. */
  confirm?: { question: string; consequence: string; asksReason?: boolean }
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
          {confirm.asksReason && (
            <p>
              <label>
                Reason <input name="reason" required maxlength={500} size={28} />
              </label>
            </p>
          )}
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

type ButtonProps = Pick<ActionProps, 'view' | 'look'> & { desired: DesiredState }

/** Stands where a button would be that could never work. */
const Refusal: FC<{ view: View; verb: string; why: string }> = ({ view, verb, why }) =>
  view.role === 'write' ? (
    <div class="refusal">
      <Message text={`Cannot ${verb} here: ${why}.`} />
    </div>
  ) : null

export const Reconcile: FC<ButtonProps & { address: string }> = ({ address, desired, ...button }) => {
  const why = whyNotReconcile(desired, address)
  if (why) return <Refusal view={button.view} verb="reconcile" why={why} />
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
  desired,
  ...button
}) => {
  const declared = desired.secrets.get(address)
  const why = declared && whyNotRotate(declared, state === 'current')
  if (why) return <Refusal view={button.view} verb="rotate" why={why} />
  const verb = issuer ? 'Rotate' : 'Resend'
  const consequence = issuer
    ? 'A new value is issued and delivered. The old one works until every consumer has moved on, and the overlap has passed.'
    : 'It has no issuer, so nothing is replaced: the current value is sent to its consumers again.'
  return (
    <Action
      {...button}
      name="rotate"
      input={{ name: address, generation }}
      confirm={{ question: `${verb} ${address}?`, consequence }}
    >
      {verb}
    </Action>
  )
}
