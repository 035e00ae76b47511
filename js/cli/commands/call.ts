// `call`: one tool call, with hooks and permissions applied. Its output is printed as it is.
import { createInterface } from "node:readline"
import type { PermissionRequest, Reply } from "../../../index.js"
import { chooseAgent } from "../../integrations/mcp-server/agent.ts"
import { describeRequest } from "../../integrations/mcp-server/content.ts"
import { hostError } from "../../diagnostics/error.ts"
import type { Context } from "../context.ts"
import { mapText } from "../style.ts"

export async function call(context: Context, tool: string, args: object = {}): Promise<boolean> {
  const { flags, stopped } = context
  let inputLines: AsyncIterator<string> | undefined
  let unansweredRequest: PermissionRequest | undefined

  async function onPermission(request: PermissionRequest): Promise<Reply> {
    if (flags.yes) return "once"
    if (!context.interactive) {
      unansweredRequest = request
      return "reject"
    }
    context.note(describeRequest(request), (page, shown) => `${page.paint("yellow", "Allow")} ${shown}? [y/N]`)
    inputLines ??= createInterface(process.stdin)[Symbol.asyncIterator]()
    return /^y(es)?$/i.test((await inputLines.next()).value?.trim() ?? "") ? "once" : "reject"
  }

  context.showLogs()
  const host = await context.open({ onPermission, audit: true })
  const agent = chooseAgent(host, flags.agent)
  const sessionID = host.sessions.create({ title: `call ${tool}` }).id
  try {
    const result = await context.unlessStopped(host.callTool(tool, args, { sessionID, agent, abort: stopped }))
    const text = flags.json ? JSON.stringify(mapText(result, String)) : result.output
    process.stdout.write(text.endsWith("\n") ? text : `${text}\n`)
    return true
  } catch (error) {
    if (!unansweredRequest) throw error
    throw hostError(
      "permission-unasked",
      `permission ${describeRequest(unansweredRequest)} needs approval, and there is no terminal to ask in`,
      "Pass --yes to approve it.",
    )
  }
}
