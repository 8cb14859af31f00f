/** A small seeded generator, for the choices that are too many to be part of a scenario. */
export class Random {
  #state: number

  constructor(seed: number) {
    this.#state = seed
  }

  chance(probability: number) {
    return this.#next() < probability
  }

  pick<T>(items: readonly T[]) {
    return items[Math.floor(this.#next() * items.length)]
  }

  /** A counter, scrambled by two rounds of multiplying and shifting. */
  #next() {
    this.#state = (this.#state + 0x9e3779b9) | 0
    const once = Math.imul(this.#state ^ (this.#state >>> 16), 0x85ebca6b)
    const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35)
    return ((twice ^ (twice >>> 16)) >>> 0) / 2 ** 32
  }
}
