import type { Fields } from '../../core/data.ts'
import { withKey } from '../../core/data.ts'
import type { Claim, Live, Note, Reader } from '../../core/kind.ts'
import type { PistraClient } from './client.ts'
import { isZero, objectsIn } from './deployment.ts'
import { heldElsewhere, idOf, readInventory } from './inventory.ts'
import { mentionsIn, sourceClaim } from './mentions.ts'

// An entry is an object or a field: one part of a source, whose other parts may have other writers.
// An object's spec has a `collection` and a `body`. A field's has a `value`.

/** `providers/openai` or `guardrails`, whichever source holds it. */
export function entryName(spec: Fields): string {
  return spec.collection === undefined ? String(spec.name) : `${spec.collection}/${spec.name}`
}

export function liveEntry(spec: Fields, revision: number): Live {
  return { id: idOf(String(spec.source), entryName(spec)), name: String(spec.name), spec, revision }
}

/** The entry that `spec` names, as a document has it. */
export function readEntry(document: Fields, spec: Fields): Fields | undefined {
  const { source, collection, name } = spec
  if (collection === undefined) {
    const value = document[String(name)]
    return isZero(value) ? undefined : { source, name, value }
  }
  const object = objectsIn(document, String(collection)).find((other) => other.name === name)
  return object && { source, collection, name, body: withKey(object, 'name', undefined) }
}

export function withEntry(document: Fields, { collection, name, body, value }: Fields): Fields {
  if (collection === undefined) return withKey(document, String(name), value)
  const objects: Fields[] = objectsIn(document, String(collection))
  const index = objects.findIndex((other) => other.name === name)
  const object = { name, ...(body as Fields) }
  return withKey(document, String(collection), index < 0 ? [...objects, object] : objects.with(index, object))
}

export function withoutEntry(document: Fields, { collection, name }: Fields): Fields {
  if (collection === undefined) return withKey(document, String(name), undefined)
  const others = objectsIn(document, String(collection)).filter((other) => other.name !== name)
  return withKey(document, String(collection), others.length > 0 ? others : undefined)
}

export function entryClaims(spec: Fields): Claim[] {
  return [{ name: entryName(spec) }, { name: sourceClaim(spec.source), shared: true }]
}

export function entryMentions(spec: Fields): string[] {
  return mentionsIn(withEntry({}, spec))
}

/** An entry of ours in another source is ours to move. Anyone else's is not. */
export async function checkHolder(
  reader: Reader<PistraClient>,
  spec: Fields,
  match?: { live: Live; bound: boolean },
): Promise<Note[]> {
  const name = entryName(spec)
  const holder = (await reader.once(readInventory)).holders.get(name)
  const isOurs = match?.bound && match.live.id === idOf(holder ?? '', name)
  return holder === undefined || holder === spec.source || isOurs ? [] : [heldElsewhere(name, holder)]
}
