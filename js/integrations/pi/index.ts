// The extension for pi. Every start of pi pays for this file, so the rest loads only if there is something to run.
import type { CommandContext, Pi } from "./api.ts"
import { hasOpenCodeFiles } from "./detect.ts"

export default function extension(pi: Pi): void {
  let runCommand = async (_typed: string, context: CommandContext): Promise<void> => {
    const message = "No OpenCode files were found. After you add some, run /reload."
    if (context.hasUI) context.ui.notify(message)
    else console.error(message)
  }

  pi.registerCommand("opencode", {
    description: "Show OpenCode's plugins and their problems. `/opencode trust` asks about this project again",
    handler: (typed, context) => runCommand(typed, context),
  })

  pi.on("session_start", async (_event, context) => {
    if (pi.getSettings().opencodePluginHost === undefined && !hasOpenCodeFiles(context.cwd)) return
    const { start } = await import("./start.ts")
    runCommand = await start(pi, await import("@earendil-works/pi-coding-agent"), context)
  })
}
