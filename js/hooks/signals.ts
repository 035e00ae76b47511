// The abort signal of the work that a hook belongs to. It is kept beside the input, whose shape is OpenCode's.

const signals = new WeakMap<object, AbortSignal>()

export function withSignal<Input extends object>(input: Input, signal: AbortSignal | undefined): Input {
  if (signal) signals.set(input, signal)
  return input
}

export function signalOf(input: object): AbortSignal | undefined {
  return signals.get(input)
}
