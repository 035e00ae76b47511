import type { HostOptions } from "../index.js"

/** The `options` of this package's entry in OpenCode 2's `plugins`. Any other option is an error, and no tool runs. */
export type BridgeOptions = Pick<HostOptions, "disable" | "required" | "offline" | "timeouts" | "claudeCode">

/** A plugin of OpenCode 2 that runs version 1's plugins and tool files. OpenCode calls it. */
declare const bridge: {
  id: string
  setup(context: unknown): Promise<(() => Promise<void>) | undefined>
}

export default bridge
