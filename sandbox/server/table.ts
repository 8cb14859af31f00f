interface Change {
  undo(): void
  redo(): void
}

/** Remembers a platform's latest write, cascades included, so that a read can be answered as before it. */
export class Journal {
  #changes: Change[] = []
  #begun = false

  /** Starts a write. One that ends up changing nothing leaves the last one in place. */
  begin(): void {
    this.#begun = true
  }

  forget(): void {
    this.#changes = []
  }

  apply(change: Change): void {
    if (this.#begun) this.forget()
    this.#begun = false
    this.#changes.push(change)
    change.redo()
  }

  /** `read` must look at the tables before it first awaits. */
  rewound<T>(read: () => T): T {
    for (const change of this.#changes.toReversed()) change.undo()
    try {
      return read()
    } finally {
      for (const change of this.#changes) change.redo()
    }
  }
}

/** Rows by id, in order of creation. A row is replaced and never edited, which is what lets the journal rewind. */
export class Table<Row> {
  /** Only ever grows, so a position in it is a cursor that survives writes. */
  readonly ids: string[] = []
  readonly #rows = new Map<string, Row | undefined>()
  readonly #groups = new Map<string, Set<string>>()

  constructor(
    private readonly journal: Journal,
    private readonly groupsOf: (row: Row) => string[] = () => [],
  ) {}

  get(id: string): Row | undefined {
    return this.#rows.get(id)
  }

  put(id: string, row: Row): Row {
    if (!this.#rows.has(id)) this.ids.push(id)
    for (const group of this.groupsOf(row)) this.#groups.set(group, (this.#groups.get(group) ?? new Set()).add(id))
    this.#replace(id, row)
    return row
  }

  delete(id: string): void {
    if (this.#rows.has(id)) this.#replace(id, undefined)
  }

  all(): Row[] {
    return this.ids.flatMap((id) => this.get(id) ?? [])
  }

  /** The ids of all rows that were ever in a group. */
  idsIn(group: string): string[] {
    return [...(this.#groups.get(group) ?? [])]
  }

  in(group: string): Row[] {
    return this.idsIn(group)
      .flatMap((id) => this.get(id) ?? [])
      .filter((row) => this.groupsOf(row).includes(group))
  }

  #replace(id: string, row: Row | undefined): void {
    const before = this.#rows.get(id)
    this.journal.apply({ undo: () => this.#rows.set(id, before), redo: () => this.#rows.set(id, row) })
  }
}
