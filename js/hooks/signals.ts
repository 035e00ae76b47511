// Associates a hook's input with the abort signal of the work that fired the hook. The signal cannot be a property,
// because the input must keep OpenCode's shape.

const signals = new WeakMap<object, AbortSignal>()

export function withSignal<Input extends object>(input: Input, signal: AbortSignal | undefined): Input {
  if (signal) signals.set(input, signal)
  return input
}

export function signalOf(input: object): AbortSignal | undefined {
  return signals.get(input)
}
