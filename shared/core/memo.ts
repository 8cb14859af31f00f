/** A pure function of an object that never changes, worked out once for as long as that object lives. */
export function memoised<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const values = new WeakMap<Key, Value>()
  return (key) => {
    let value = values.get(key)
    if (value === undefined) {
      value = compute(key)
      values.set(key, value)
    }
    return value
  }
}

/** The same for a function of many such objects. Each owner keeps only the result for the ones that it last gave. */
export function memoisedLast<Value>(): (owner: object, inputs: readonly object[], compute: () => Value) => Value {
  const results = new WeakMap<object, { inputs: readonly object[]; value: Value }>()
  return (owner, inputs, compute) => {
    const last = results.get(owner)
    if (last?.inputs.length === inputs.length && last.inputs.every((input, at) => input === inputs[at]))
      return last.value
    const value = compute()
    results.set(owner, { inputs, value })
    return value
  }
}
