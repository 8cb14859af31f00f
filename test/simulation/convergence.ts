import { revoke } from '../../shared/usecases/commands/change-secret.ts'
import { forget } from '../../shared/usecases/commands/forget.ts'
import { applying, COMMANDS } from './actions/commands.ts'
import { redeclare } from './actions/edits.ts'
import { endQuarantines } from './actions/incidents.ts'
import { recovering } from './actions/restores.ts'
import { WINDOW_MINUTES } from './project.ts'
import { RESOURCES } from './resources.ts'
import { MINUTE } from './scheduler.ts'
import type { Simulation } from './simulation.ts'

/** Minutes between scheduled runs: past the overlap and the grace of a prune, and at last past the longest backoff. */
const WAITS = [16, 16, 16, 31, 61, 16]

/** Stops the faults, and checks that the service puts right all that it may, and a person the rest. */
export async function converge(simulation: Simulation) {
  await settle(simulation)
  if (simulation.oracle.wasSkewed) await checkRotationGoesOn(simulation)
  const overwritten = simulation.platforms.rows.filter(({ holds }) => holds === 'overwritten')
  if (overwritten.some((row) => simulation.oracle.isMasked(row))) simulation.count('limit: overwrite unnoticed')
}

async function settle(simulation: Simulation) {
  const { project, oracle } = simulation
  simulation.faults = []
  simulation.aim = undefined
  await simulation.run()
  if (simulation.state.pages.some(({ pauses }) => pauses.length > 0)) COMMANDS.resume(simulation, 0)
  // Pistra cannot remove a sealed value, so an undeclared one would keep its credential alive for good.
  if (project.setup.resources.includes('sealed')) project.declare('sealed')
  project.override = {}
  // Nothing removes an orphan that was last declared under `observe`, or that the ledger has lost.
  if (simulation.tally.has('step: changePolicy') || oracle.lost.has('targets') || oracle.unbound.size > 0)
    redeclare(simulation, { quietly: true })
  simulation.push({ quietly: true })
  await simulation.run()
  if (simulation.needsRecovery) await recovering(simulation)
  await endQuarantines(simulation)
  // As the runbook says, a `revoke` that a restore has undone is made good by hand.
  if (
    project.secret &&
    (simulation.needsNewValue ||
      isTold(simulation, 'failed verification') ||
      (oracle.lost.has('bundles') && (await needsNewValue(simulation))))
  )
    await giveNewValue(simulation)

  await scheduleUntilNone(simulation, 'by itself', leftForTheService)
  if (oracle.violations.length > 0) return
  if ((await leftForAnyone(simulation)).length === 0) return simulation.count('converged by itself')

  simulation.note(undefined, 'a person steps in')
  await followAdvice(simulation)
  // A restored page may have resumed a rotation whose value was revoked since, which takes a second new value.
  const mayBeDead = project.source === 'supplied' || (project.secret && oracle.lost.has('bundles'))
  if (simulation.needsNewValue || (mayBeDead && (await needsNewValue(simulation)))) await giveNewValue(simulation)
  await simulation.run()
  await applyAll(simulation)
  // The service retries only the rotations that are due. A delete waits for a plan that has shown it.
  if (isTold(simulation, 'Its rotation fails')) COMMANDS.rotate(simulation, 0)
  await simulation.run()
  if (project.setup.prune === 'delete' && isTold(simulation, 'It has been replaced')) await applyAll(simulation)
  await followAdvice(simulation)
  if ((await leftForAnyone(simulation)).length > 0) await scheduleUntilNone(simulation, 'after an apply', leftForAnyone)
  simulation.count('converged after an apply')
}

/** Runs the commands that the open findings ask for, where `apply` would not do. */
async function followAdvice(simulation: Simulation) {
  const { project } = simulation
  const { alerts } = simulation.oracle
  if (isTold(simulation, 'driftwarden recover')) await recovering(simulation)
  const isHandedOver = ({ address }) =>
    project.setup.twin && address.includes('/notes') && address !== project.addressOf('notes')
  for (const { address } of alerts.saying('It is no longer declared').filter(isHandedOver))
    await simulation.insist({ verb: 'forget' }, (engine) => forget(engine, address))
  const toRevoke = [...alerts.saying('moved_from'), ...alerts.saying('found in the text')]
  for (const { address } of toRevoke.filter(({ address }) => /\/(secret|halos.token)\//.test(address)))
    await simulation.insist({ verb: 'revoke' }, (engine) => revoke(engine, { name: address }, 'As advised.'))
}

function giveNewValue(simulation: Simulation) {
  simulation.needsNewValue = false
  COMMANDS[simulation.project.source === 'supplied' ? 'set' : 'rotate'](simulation, 0)
  return simulation.run()
}

function applyAll(simulation: Simulation) {
  applying(simulation, { prune: true, recreate: true })
  return simulation.run()
}

function isTold({ oracle }: Simulation, words: string) {
  return oracle.alerts.saying(words).length > 0
}

/** A value that we issued is replaced within a day, whatever time a wrong clock has put on it. */
async function checkRotationGoesOn(simulation: Simulation) {
  const { project, oracle } = simulation
  if (!['random', 'http', 'oauth2'].includes(project.source) || oracle.violations.length > 0) return
  const before = await currentValue(simulation)
  await scheduleAfter(simulation, 25 * 60)
  if ((await currentValue(simulation)).holds === before.holds) oracle.fail('evidence', 'rotation has stopped')
}

/** It goes on to the next opening, if the window would be shut. */
async function scheduleAfter(simulation: Simulation, minutes: number) {
  const { scheduler, project } = simulation
  await scheduler.pass(minutes * MINUTE)
  const minute = scheduler.now().getUTCMinutes()
  if (project.setup.window && minute >= WINDOW_MINUTES - 1) await scheduler.pass((61 - minute) * MINUTE)
  simulation.schedule()
  await simulation.run()
}

async function scheduleUntilNone(simulation: Simulation, when: string, check: typeof leftForAnyone) {
  const { oracle } = simulation
  let left = []
  for (const minutes of WAITS) {
    if (oracle.violations.length > 0) return
    simulation.note(undefined, `no faults, ${minutes} minutes later ${left}`)
    await scheduleAfter(simulation, minutes)
    // A token can be pruned only once its consumers have moved on, and its overlap has passed.
    if (check === leftForAnyone && isTold(simulation, '--prune` to revoke it')) await applyAll(simulation)
    left = await check(simulation)
    if (left.length === 0) return
  }
  oracle.fail('convergence', `${when}, ${left.join('; ')}`)
}

/** Everything that is wrong has been announced, and nothing is wrong that policy lets the service mend. */
async function leftForTheService(simulation: Simulation) {
  const { project, oracle, platforms } = simulation
  const wrong = await wrongResources(simulation)
  const current = await currentValue(simulation)
  // What a restore lost may show only once a new value has been issued.
  const isDisputed = oracle.lost.has('bundles') && isTold(simulation, 'The ledger is behind')
  const hasValue = current && !(await needsNewValue(simulation)) && !isTold(simulation, 'To mint one') && !isDisputed
  const isBare = platforms.rows.every(({ name }) => !RESOURCES[name]?.collection)
  const seemsAnotherAccount = isBare && isTold(simulation, 'another account')
  const left = [...wrong].flatMap(([name, fault]) => {
    const announced = [...oracle.alerts.open.values()].some(({ address }) => address === project.addressOf(name))
    const { needs = [], secret } = RESOURCES[name]
    const [row] = platforms.named(name)
    const isHeld = (secret && !hasValue) || needs.some((needed) => wrong.has(needed))
    // With no value to send, the finding is the secret's. Whether a sealed value exists, nobody can tell.
    if (!hasValue && (fault === 'holds another value' || name === 'sealed')) return []
    if (!row && seemsAnotherAccount) return []
    if (!announced) return [`${name} ${fault}, and nobody was told`]
    if (fault === 'is stopped' || oracle.unbound.has(name)) return []
    const takesNewId = fault === 'is to be replaced' || (!row && oracle.ended.has(name) && name !== 'route')
    const heals = project.policyOf(name).mode === 'auto' && (project.setup.recreate || !takesNewId)
    const isDelivered = fault === 'holds another value' && row.holds !== 'overwritten'
    return (heals || isDelivered) && !isHeld ? [`${name} ${fault}`] : []
  })
  return [...left, ...oracle.unfinished()]
}

async function leftForAnyone(simulation: Simulation) {
  const { project, oracle, platforms } = simulation
  const wrong = [...(await wrongResources(simulation))].filter(([name]) => name !== 'watched')
  const undeclared = platforms.rows.filter(({ name, url }) => {
    const declared = project.declared.get(name)
    return RESOURCES[name] && name !== 'watched' && (!declared || (url && url !== declared.url))
  })
  const current = await currentValue(simulation)
  const tokens = platforms.liveTokens.filter((token) => !oracle.untraceable.has(token))
  // What another tool owns stays as that left it.
  const open = [...oracle.alerts.open.values()].filter(({ address }) => !/\/(watched|guide)(-b)?$/.test(address))
  return [
    ...wrong.map(([name, fault]) => `${name} ${fault}`),
    ...undeclared.map(({ name }) => `an old ${name} is still live`),
    ...(project.secret && !(current && platforms.accepts(current.holds)) ? ['the secret has no working value'] : []),
    ...(tokens.some((token) => !current?.holds.includes(token)) ? ['a stray token is live'] : []),
    ...open.map(({ address, type, message }) => `${address} is still ${type} (${message})`),
    ...oracle.unfinished(),
  ]
}

async function wrongResources(simulation: Simulation) {
  const { project, platforms } = simulation
  const current = await currentValue(simulation)
  const faults = [...project.declared].map(([name, { note, url }]) => {
    const rows = platforms.named(name)
    const row = rows.find((candidate) => (candidate.url ?? url) === url)
    if (!row) return [name, rows.length > 0 ? 'is to be replaced' : 'is missing']
    const needed = (RESOURCES[name].needs ?? []).flatMap((other) => platforms.named(other))
    const isPinned =
      name !== 'nightly' || project.declared.get('helper').note !== needed[0]?.note || row.version === needed[0].version
    if (row.redirected || !isPinned || needed.some(({ id }) => !row.uses.includes(id)))
      return [name, 'points elsewhere']
    if (name !== 'sealed' && name !== 'guide' && row.note !== note) return [name, 'differs']
    const isCurrent =
      row.holds === current?.holds &&
      (row.refresh === current?.refresh || simulation.oracle.secrets.refreshTokens.has(current?.refresh))
    if (RESOURCES[name].secret && !isCurrent && !simulation.oracle.isMasked(row)) return [name, 'holds another value']
    return [name, row.stopped && 'is stopped']
  })
  return new Map<string, string>(faults.filter(([, fault]) => fault))
}

async function currentValue({ state, project }: Simulation) {
  const text = (await state.store.read(project.location))?.reveal()
  if (!text?.startsWith('{')) return text && { holds: text, refresh: undefined }
  const { access, refresh } = JSON.parse(text)
  return { holds: access, refresh }
}

/** It was reported as leaked, its issuer no longer takes it, or its refresh token went to a credential that is gone. */
async function needsNewValue(simulation: Simulation) {
  const { oracle, platforms } = simulation
  const { holds, refresh } = (await currentValue(simulation)) ?? {}
  if (!holds) return true
  const isSpent = oracle.secrets.refreshTokens.has(refresh) && platforms.named('grant').length === 0
  return oracle.secrets.isLeaked(holds) || !platforms.accepts(holds) || isSpent
}
