export class Listeners<Event> {
  readonly #listeners = new Set<(event: Event) => void>()

  /** Returns a function that removes the listener. */
  readonly add = (listener: (event: Event) => void): (() => void) => {
    this.#listeners.add(listener)
    return () => void this.#listeners.delete(listener)
  }

  get any(): boolean {
    return this.#listeners.size > 0
  }

  tell(event: Event): void {
    for (const listener of this.#listeners) listener(event)
  }
}
