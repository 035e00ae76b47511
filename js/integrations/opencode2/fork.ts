// OpenCode 2's plugin API cannot fork a session, so the host refuses `client.session.fork`. A plugin often only logs
// that refusal, which leaves the user wondering why its work stopped. So the bridge also shows a notice.
import type { PluginInput } from "@opencode-ai/plugin"
import { lazyObject } from "../../lib/lazy-object.ts"
import { withMembers } from "../../lib/spy.ts"
import type { Notices } from "./notices.ts"

const MESSAGE = "a plugin could not fork this session, because OpenCode 2 does not let plugins fork sessions"

/** Returns a plugin's input, with a client that shows the notice. */
export function withForkNotice(input: PluginInput, notices: Notices): PluginInput {
  const { client } = input

  async function fork(options: Parameters<typeof client.session.fork>[0]): Promise<unknown> {
    await notices.reportNow(options?.path?.id, { severity: "error", code: "unsupported", message: MESSAGE })
    return client.session.fork(options)
  }

  // The client loads its SDK on first use, and these wrappers keep it that way.
  const session = lazyObject(() => client.session, { known: { fork } })
  return withMembers(input, { client: lazyObject(() => client, { known: { session } }) })
}
