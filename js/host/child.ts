// The entry of the process that runs an isolated host's plugins.
import { createClient } from "../api-server/client.ts"
import type { Listener } from "../api-server/http/listener.ts"
import { lazyObject } from "../lib/lazy-object.ts"
import { serve } from "../isolation/child/serve.ts"
import { portableHooks, portableOutput } from "../tools/portable.ts"

serve({
  toPortableHooks: portableHooks,
  makeOutputPortable: portableOutput,
  createClientFactory({ directory, answer: answerWithoutPlugin, log, report }) {
    // The listener is this process's own, so that it can be reached from inside a sandbox too.
    let listener: Listener | undefined
    function origin(): string {
      const { startListener } =
        require("../api-server/http/listener.ts") as typeof import("../api-server/http/listener.ts")
      return (listener ??= startListener(report, answerWithoutPlugin)).origin
    }
    return (plugin, answer) => ({
      client: createClient({ plugin, directory, log, answer, origin }),
      serverUrl: lazyObject(() => new URL(origin()), { bind: true }),
    })
  },
})
