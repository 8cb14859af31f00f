/** A tamper that sends `body` as an update. A function is given the live resource, and returns the body. */
export function edits(collection) {
  return (body) => async (sandbox, id) => {
    const path = `/v1/${collection}/${id.replace('/', '/credentials/')}`
    const live = await sandbox.claude.call('GET', path)
    await sandbox.claude.call('POST', path, typeof body === 'function' ? await body(live, sandbox) : body)
  }
}

/** A body that sends one top-level field back as it was found, but for what `change` does to it. */
export function within(field, change) {
  return (live, sandbox) => {
    change(live[field], sandbox)
    return { [field]: live[field] }
  }
}

/** For a kind whose suite declares `metadata: { team: 'platform' }`. */
export function metadataTampers(edit) {
  return [
    { path: 'metadata.team', title: 'changed', severity: 'low', tamper: edit({ metadata: { team: 'other' } }) },
    { path: 'metadata.team', title: 'removed', tamper: edit({ metadata: { team: null } }) },
    { path: 'metadata.added', tamper: edit({ metadata: { added: 'yes' } }) },
  ]
}

export const named = (sandbox, collection, name) =>
  sandbox.claude.all(collection).find((item) => (item.name ?? item.display_name) === name)
