/** Slots are kept at most this full, so that a search ends after a few. */
const MAX_LOAD = 0.7

/**
 * Every run of `size` characters in some texts. It is a hash table of places in those texts, since a `Set` of the runs
 * themselves takes several times the memory, and holds too few for some thousands of private keys.
 */
export class FragmentIndex {
  readonly #size: number
  /** The texts, end to end, after one unused unit so that no fragment is at 0. */
  #units = new Uint16Array(256)
  #end = 1
  /** Where each distinct fragment starts in `#units`, or 0. Its length is a power of two. */
  #slots = new Uint32Array(256)
  #count = 0

  constructor(size: number) {
    this.#size = size
  }

  add(text: Uint16Array): void {
    const start = this.#append(text)
    for (let at = start; at + this.#size <= this.#end; at++) {
      const slot = this.#slotOf(this.#units, at)
      if (this.#slots[slot]) continue
      this.#slots[slot] = at
      if (++this.#count > this.#slots.length * MAX_LOAD) this.#grow()
    }
  }

  /** Sets `marks` to 1 wherever a fragment stands in `text`. */
  mark(text: Uint16Array, marks: Uint8Array): void {
    for (let at = 0; at + this.#size <= text.length; at++)
      if (this.#slots[this.#slotOf(text, at)]) marks.fill(1, at, at + this.#size)
  }

  #append(text: Uint16Array): number {
    const start = this.#end
    this.#end += text.length
    if (this.#end > this.#units.length) {
      const larger = new Uint16Array(2 * this.#end)
      larger.set(this.#units)
      this.#units = larger
    }
    this.#units.set(text, start)
    return start
  }

  #grow(): void {
    const places = this.#slots
    this.#slots = new Uint32Array(2 * places.length)
    for (const place of places) if (place) this.#slots[this.#slotOf(this.#units, place)] = place
  }

  /** The slot that has the fragment at this place in `text`, or else the empty one where it belongs. */
  #slotOf(text: Uint16Array, at: number): number {
    let hash = 0
    for (let next = at; next < at + this.#size; next++) {
      hash = Math.imul(hash ^ (text[next] ?? 0), 0x9e3779b1)
      hash ^= hash >>> 15
    }
    const mask = this.#slots.length - 1
    for (let slot = hash & mask; ; slot = (slot + 1) & mask) {
      const place = this.#slots[slot]
      if (!place || this.#isSame(place, text, at)) return slot
    }
  }

  #isSame(place: number, text: Uint16Array, at: number): boolean {
    for (let offset = 0; offset < this.#size; offset++)
      if (this.#units[place + offset] !== text[at + offset]) return false
    return true
  }
}

export function unitsOf(text: string): Uint16Array {
  const units = new Uint16Array(text.length)
  for (let at = 0; at < text.length; at++) units[at] = text.charCodeAt(at)
  return units
}
