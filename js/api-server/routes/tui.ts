// Serves the routes of OpenCode's terminal interface. The host has no interface, so each request becomes an event for
// the embedding program.
import { badRequest, checkShape, type Shape } from "../../diagnostics/refusal.ts"
import type { Call, Routes } from "./route.ts"

/** The properties of each event. A type that ends in `?` is optional. */
const EVENTS = new Map<string, Shape>([
  ["tui.toast.show", { message: "string", title: "string?", variant: "string?", duration: "number?" }],
  ["tui.prompt.append", { text: "string" }],
  ["tui.command.execute", { command: "string" }],
  ["tui.session.select", { sessionID: "string" }],
])

/** The keybinding names that OpenCode translates, such as `session_new` and `messages_page_up`. */
const KEYBINDING =
  /^(?:session_(?:new|share|interrupt|compact)|agent_cycle|messages_(?:first|last|(?:line|page|half_page)_(?:up|down)))$/

export const tuiRoutes: Routes = {
  "POST /tui/show-toast": (call) => publish(call, "tui.toast.show", call.body),
  "POST /tui/append-prompt": (call) => publish(call, "tui.prompt.append", call.body),
  "POST /tui/select-session": (call) => publish(call, "tui.session.select", call.body),
  "POST /tui/publish": (call) => publish(call, call.body?.type, call.body?.properties),
  "POST /tui/open-help": (call) => execute(call, "help.show"),
  "POST /tui/open-sessions": (call) => execute(call, "session.list"),
  "POST /tui/open-themes": (call) => execute(call, "theme.switch"),
  "POST /tui/open-models": (call) => execute(call, "model.list"),
  "POST /tui/submit-prompt": (call) => execute(call, "prompt.submit"),
  "POST /tui/clear-prompt": (call) => execute(call, "prompt.clear"),
  "POST /tui/execute-command"(call) {
    const command: string = call.body?.command
    return execute(
      call,
      KEYBINDING.test(command) ? command.replace("messages", "session").replaceAll("_", ".") : command,
    )
  },
}

function execute(call: Call, command: string): true {
  return publish(call, "tui.command.execute", { command })
}

function publish({ emit }: Call, type: string, properties: object): true {
  const shape = EVENTS.get(type)
  if (!shape) throw badRequest(`\`type\` must be one of ${[...EVENTS.keys()].join(", ")}.`)
  checkShape(type, properties, shape)
  emit({ type, properties })
  return true
}
