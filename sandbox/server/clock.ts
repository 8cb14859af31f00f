export class Clock {
  #last = 0

  constructor(readonly now: () => Date) {}

  /** A timestamp later than every one before it, even while `now` stands still. */
  stamp(): string {
    this.#last = Math.max(this.#last + 1, this.now().getTime())
    return new Date(this.#last).toISOString()
  }

  hasPassed(time: string): boolean {
    return Date.parse(time) <= this.now().getTime()
  }
}
