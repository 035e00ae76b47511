// A `$` command for tests, which returns a scripted result instead of running.
import { ShellError, ShellOutput } from "../bun-compat/shell/output.ts"
import { ShellPromise } from "../bun-compat/shell/promise.ts"
import { Script } from "../bun-compat/shell/script.ts"

export { Script, ShellOutput }

/** It has the same API as a real command, and likewise starts only when awaited. */
export class ScriptedCommand extends ShellPromise {
  readonly #answer: () => Promise<ShellOutput>
  #throws: boolean
  #outcome?: Promise<ShellOutput>

  constructor(script: Script, throws: boolean, answer: () => Promise<ShellOutput>) {
    super(script, { throws })
    this.#throws = throws
    this.#answer = answer
  }

  override throws(throws: boolean): this {
    this.#throws = throws
    return this
  }

  override run(): this {
    this.#outcome ??= this.#answer().then((output) => {
      if (output.exitCode !== 0 && this.#throws) throw new ShellError(output)
      return output
    })
    return this
  }

  // oxlint-disable-next-line unicorn/no-thenable -- this is a promise, and being awaited is what starts it
  override then<Fulfilled = ShellOutput, Rejected = never>(
    onFulfilled?: ((output: ShellOutput) => Fulfilled | PromiseLike<Fulfilled>) | null,
    onRejected?: ((reason: unknown) => Rejected | PromiseLike<Rejected>) | null,
  ): Promise<Fulfilled | Rejected> {
    return this.run().#outcome!.then(onFulfilled, onRejected)
  }
}
