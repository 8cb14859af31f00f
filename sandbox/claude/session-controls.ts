import type { Call } from '../server/service.ts'
import { addEvent, setStatus, settleSessions } from './session-life.ts'
import type { Session, Workspace } from './workspace.ts'

const MESSAGE = { type: 'user.message', content: [{ type: 'text', text: 'Please get to work.' }] }

/** A session runs until it is finished or interrupted. It never ends by itself. */
export interface SessionControls {
  /** Creates one with a first message. `params` is the body of a create, and may leave out the environment. */
  start(params: { agent: unknown } & Record<string, unknown>): Promise<Session>
  /** Sends a message, which starts an idle session again. */
  message(id: string): Promise<unknown>
  finish(id: string): void
  /** It enters a tool call of this length, which an interrupt must wait for. */
  callTool(id: string, milliseconds: number): void
  /** Opens a workflow run, which no interrupt ends. Returns a function that ends it. */
  openWorkflowRun(id: string): () => void
  /** The ids of those that are running now, oldest first. */
  running(): string[]
  /** The id of the session of each interrupt that has arrived, in order. */
  interrupted(): string[]
}

export function sessionControls(workspace: Workspace, call: Call): SessionControls {
  const { clock, journal } = workspace.organization
  return {
    async start(params) {
      const usable = workspace.environments.all().find(({ archived_at }) => !archived_at)
      const { id } = usable ?? (await call<{ id: string }>('POST', '/v1/environments', { name: 'sessions' }))
      return call('POST', '/v1/sessions', { environment_id: id, initial_events: [MESSAGE], ...params })
    },
    message: (id) => call('POST', `/v1/sessions/${id}/events`, { events: [MESSAGE] }),
    finish(id) {
      journal.begin()
      setStatus(workspace, id, 'idle')
    },
    callTool(id, milliseconds) {
      const busyUntil = new Date(clock.now().getTime() + milliseconds).toISOString()
      workspace.sessionWork.set(id, { ...workspace.sessionWork.get(id), busyUntil })
    },
    openWorkflowRun(id) {
      const workflow_run_id = workspace.newId('wfrun')
      const announce = (type: string): void => {
        journal.begin()
        addEvent(workspace, id, { type, workflow_run_id })
      }
      announce('workflow_run.created')
      return () => announce('workflow_run.status_ended')
    },
    running() {
      settleSessions(workspace)
      return workspace.sessions.all().flatMap(({ id, status }) => (status === 'running' ? id : []))
    },
    interrupted: () =>
      workspace.sessionEvents.all().flatMap(({ type, session_id }) => (type === 'user.interrupt' ? session_id : [])),
  }
}
