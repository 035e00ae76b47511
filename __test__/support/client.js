// Opens a host, and returns the context that its plugin received.
import { project } from "./project.js"

/** `events` collects every event, and `logs` every entry. */
export async function connect(files, { plugins = [], ...options } = {}) {
  const place = project(files)
  const events = []
  const logs = []
  let context
  async function probe(given) {
    context = given
    return { event: ({ event }) => void events.push(event) }
  }
  const host = await place.open({ plugins: [probe, ...plugins], onLog: (entry) => logs.push(entry), ...options })
  return {
    place,
    host,
    context,
    client: context.client,
    events,
    logs,
    types: () => events.map(({ type }) => type),
    problems: (code) => host.diagnostics.filter((diagnostic) => diagnostic.code === code),
  }
}

/** The options of `session.prompt` for one text. */
export function say(id, text, more) {
  return { path: { id }, body: { parts: [{ type: "text", text }], ...more } }
}

/** The text of each message. */
export function texts(messages) {
  return messages.map(({ parts }) => parts.map(({ text }) => text).join("|"))
}
