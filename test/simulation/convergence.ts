import { ACTIONS, applying } from './actions.ts'
import type { Row } from './platforms.ts'
import { RESOURCES } from './project.ts'
import { MINUTE } from './scheduler.ts'
import type { Simulation } from './simulation.ts'

/** Minutes between scheduled runs: past the overlap and the grace of a prune, and at last past the longest backoff. */
const WAITS = [16, 16, 16, 31, 61, 16]

/** Stops the faults, and checks that the service puts right all that it may, and a person the rest. */
export async function converge(simulation: Simulation) {
  await settle(simulation)
  if (simulation.platforms.rows.some((row) => isMasked(simulation, row))) simulation.count('limit: overwrite unnoticed')
}

async function settle(simulation: Simulation) {
  const { project, oracle } = simulation
  simulation.faults = []
  simulation.aim = undefined
  await simulation.run()
  if (pagesOf(simulation).some(({ pauses }) => pauses.length > 0)) ACTIONS.resume(simulation, 0)
  // Pistra cannot remove a sealed value, so an undeclared one would keep its credential alive for good.
  if (project.setup.resources.includes('sealed')) project.declare('sealed')
  simulation.push({ quietly: true })
  await simulation.run()

  await scheduleUntilNone(simulation, 'by itself', leftForTheService)
  if (oracle.violations.length > 0) return
  if ((await leftForAnyone(simulation)).length === 0) return simulation.count('converged by itself')

  simulation.note(undefined, 'a person steps in')
  if (project.source === 'supplied' && (await needsNewValue(simulation))) ACTIONS.set(simulation, 0)
  await simulation.run()
  await applyAll(simulation)
  // The service retries only the rotations that are due. A delete waits for a plan that has shown it.
  if (isTold(simulation, 'Its rotation fails')) ACTIONS.rotate(simulation, 0)
  await simulation.run()
  if (project.setup.prune === 'delete' && isTold(simulation, 'It has been replaced')) await applyAll(simulation)
  if ((await leftForAnyone(simulation)).length > 0) await scheduleUntilNone(simulation, 'after an apply', leftForAnyone)
  simulation.count('converged after an apply')
}

function applyAll(simulation: Simulation) {
  applying(simulation, { prune: true, recreate: true })
  return simulation.run()
}

function isTold({ oracle }: Simulation, words: string) {
  return [...oracle.open.values()].some(({ message }) => message.includes(words))
}

async function scheduleUntilNone(simulation: Simulation, when: string, check: typeof leftForAnyone) {
  const { scheduler, oracle } = simulation
  let left = []
  for (const minutes of WAITS) {
    if (oracle.violations.length > 0) return
    simulation.note(undefined, `no faults, ${minutes} minutes later ${left}`)
    await scheduler.pass(minutes * MINUTE)
    simulation.schedule()
    await simulation.run()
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
  const hasValue = current && !(await needsNewValue(simulation))
  const isBare = platforms.rows.every(({ name }) => !RESOURCES[name]?.collection)
  const seemsAnotherAccount = isBare && isTold(simulation, 'another account')
  const left = [...wrong].flatMap(([name, fault]) => {
    const announced = [...oracle.open.values()].some(({ address }) => address === project.addressOf(name))
    const { needs = [], secret } = RESOURCES[name]
    const [row] = platforms.named(name)
    const isHeld = (secret && !hasValue) || needs.some((needed) => wrong.has(needed))
    // With no value to send, the finding is the secret's. Whether a sealed value exists, nobody can tell.
    if (!hasValue && (fault === 'holds another value' || name === 'sealed')) return []
    if (!row && seemsAnotherAccount) return []
    if (!announced) return [`${name} ${fault}, and nobody was told`]
    const takesNewId = fault === 'is to be replaced' || (!row && oracle.ended.has(name) && name !== 'route')
    const heals = project.modeOf(name) === 'auto' && (project.setup.recreate || !takesNewId)
    const isDelivered = fault === 'holds another value' && row.holds !== 'overwritten'
    return (heals || isDelivered) && !isHeld ? [`${name} ${fault}`] : []
  })
  return [...left, ...lostAlerts(simulation)]
}

async function leftForAnyone(simulation: Simulation) {
  const { project, oracle, platforms } = simulation
  const wrong = [...(await wrongResources(simulation))].filter(([name]) => name !== 'watched')
  const undeclared = platforms.rows.filter(({ name, url }) => {
    const declared = project.declared.get(name)
    return RESOURCES[name] && name !== 'watched' && (!declared || (url && url !== declared.url))
  })
  const current = await currentValue(simulation)
  const tokens = [
    ...[...platforms.issued.values()].filter((value) => platforms.accepts(value)),
    ...platforms.sandbox.halos.tokens().flatMap(({ id, revoked, expired }) => (revoked || expired ? [] : id)),
  ]
  const open = [...oracle.open.values()].filter(({ address }) => !address.endsWith('/watched'))
  return [
    ...wrong.map(([name, fault]) => `${name} ${fault}`),
    ...undeclared.map(({ name }) => `an old ${name} is still live`),
    ...(project.secret && !(current && platforms.accepts(current.holds)) ? ['the secret has no working value'] : []),
    ...(tokens.some((token) => !current?.holds.includes(token)) ? ['a stray token is live'] : []),
    ...open.map(({ address, type, message }) => `${address} is still ${type} (${message})`),
    ...lostAlerts(simulation),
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
    if (name !== 'sealed' && row.note !== note) return [name, 'differs']
    const isCurrent =
      row.holds === current?.holds &&
      (row.refresh === current?.refresh || simulation.oracle.refreshTokens.has(current?.refresh))
    return [
      name,
      RESOURCES[name].secret && !isCurrent && !isMasked(simulation, row) ? 'holds another value' : undefined,
    ]
  })
  return new Map<string, string>(faults.filter(([, fault]) => fault))
}

/** An overwrite that follows a delivery whose reply was never recorded looks just like that delivery. */
function isMasked({ oracle }: Simulation, { id, holds }: Row) {
  return holds === 'overwritten' && oracle.deliveredBy.get(id)?.metFault
}

async function currentValue({ store, location }: Simulation) {
  const text = (await store.read(location))?.reveal()
  if (!text?.startsWith('{')) return text && { holds: text, refresh: undefined }
  const { access, refresh } = JSON.parse(text)
  return { holds: access, refresh }
}

/** It was reported as leaked, its issuer no longer takes it, or its refresh token went to a credential that is gone. */
async function needsNewValue(simulation: Simulation) {
  const { oracle, platforms } = simulation
  const { holds, refresh } = await currentValue(simulation)
  const isSpent = oracle.refreshTokens.has(refresh) && platforms.named('grant').length === 0
  return oracle.isLeaked(holds) || !platforms.accepts(holds) || isSpent
}

/** Holds what the alert receiver believes against what the ledger has. */
function lostAlerts(simulation: Simulation) {
  const { open } = simulation.oracle
  const pages = pagesOf(simulation)
  const findings = pages.flatMap((page) => Object.values(page.findings).map(({ finding }) => finding))
  const unannounced = findings.filter(({ id, severity }) => severity !== 'info' && !open.has(id))
  const unresolved = [...open.values()].filter(({ id }) => !findings.some((finding) => finding.id === id))
  return [
    ...unannounced.map(({ address, type }) => `${address} ${type} was never announced`),
    ...unresolved.map(({ address, type }) => `${address} ${type} was never resolved`),
    ...(pages.some(({ outbox }) => outbox.length > 0) ? ['an outbox is not empty'] : []),
  ]
}

export function pagesOf({ memory }: Simulation) {
  return [...memory.objects]
    .filter(([key]) => key.startsWith('ledger/'))
    .map(([, { body }]) => JSON.parse(String(body)))
}
