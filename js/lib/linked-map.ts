// A map in insertion order that tracks its values' total weight. Unlike a `Map`, it can be iterated from the newest
// end.

interface Link<Value> {
  id: string
  value: Value
  weight: number
  older?: Link<Value>
  newer?: Link<Value>
}

export class LinkedMap<Value> {
  weight = 0
  readonly #links = new Map<string, Link<Value>>()
  #oldest: Link<Value> | undefined
  #newest: Link<Value> | undefined

  get size(): number {
    return this.#links.size
  }

  get oldest(): string {
    return this.#oldest!.id
  }

  get(id: string): Value | undefined {
    return this.#links.get(id)?.value
  }

  values(): Value[] {
    const values = []
    for (let link = this.#oldest; link; link = link.newer) values.push(link.value)
    return values
  }

  /** It is safe to delete the current entry while iterating. */
  *oldestFirst(): Iterable<Value> {
    for (let link = this.#oldest; link; link = link.newer) yield link.value
  }

  *newestFirst(): Iterable<Value> {
    for (let link = this.#newest; link; link = link.older) yield link.value
  }

  set(id: string, value: Value, weight: number): void {
    const existingLink = this.#links.get(id)
    this.weight += weight - (existingLink?.weight ?? 0)
    if (existingLink) {
      existingLink.value = value
      existingLink.weight = weight
      return
    }
    const link = { id, value, weight, older: this.#newest, newer: undefined }
    if (this.#newest) this.#newest.newer = link
    this.#oldest ??= link
    this.#newest = link
    this.#links.set(id, link)
  }

  delete(id: string): boolean {
    const link = this.#links.get(id)
    if (!link) return false
    const { older, newer, weight } = link
    if (older) older.newer = newer
    else this.#oldest = newer
    if (newer) newer.older = older
    else this.#newest = older
    this.weight -= weight
    return this.#links.delete(id)
  }
}
