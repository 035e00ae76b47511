// The adapter plays the conversation that was recorded from a real OpenCode.
import { readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { files, limit, steps } from "../fixtures/conversation/script.js"
import { summarise } from "../fixtures/conversation/trace.js"
import { scriptedAgent, versions } from "../support/agent.js"

const recording = JSON.parse(readFileSync(new URL("../fixtures/conversation/recording.json", import.meta.url), "utf8"))

/** Each edits OpenCode's trace, one entry a line, into the adapter's. The manual lists the same. */
const departures = {
  "a tool's part is running before its hooks": [
    /^(tool\.execute\.before.*\ntool\.execute\.after.*\n)(.*status=running.*\n)/gm,
    "$2$1",
  ],
  "tools start once the text is complete": [
    /^(.*status=pending.*\n.*\n.*\n.*\n)(experimental\.text\.complete.*\n.*\n)/gm,
    "$2$1",
  ],
  "a pending part has its arguments": [/input{} raw status=pending/g, "input{word} raw status=pending"],
  "the after hook has the arguments in its output too": [
    /^(tool\.execute\.after {.*} {)(?=metadata)/gm,
    "$1args{word} ",
  ],
  "a definition's parameters are JSON Schema": [/jsonSchema({.*}) parameters{ast{.*?}}/g, "jsonSchema$1 parameters$1"],
  "a turn updates no totals or diffs": [/^event session\.(updated|diff) .*\n/gm, ""],
  "busy is said when a turn or a compaction starts": [/(?<=type=busy[^]*)(?<!part{auto .*\n)^.*type=busy.*\n/gm, ""],
  "a failed turn is idle once, after its message": [
    /^(event session\.error .*\n).*type=idle.*\nevent session\.idle .*\n(event message\.updated .*\n)/gm,
    "$2$1",
  ],
}

/** OpenCode's words, and the adapter's. */
const wording = [
  [/ Use the above message .* subagent: reviewer/, 'Hand this to the subagent "reviewer", with the task tool.'],
  [
    /Continue if you have next steps.*/,
    "The conversation was summarised. Go on with what is left to do, or ask if that is unclear.",
  ],
]

const edited = (text, edits) =>
  edits.reduce((result, [pattern, replacement]) => result.replace(pattern, replacement), text)

test.each(versions)("hooks, events and requests agree with OpenCode's, with %s", async (version) => {
  const replies = steps.flatMap((step) => step.replies)
  const { agent, place, requests } = await scriptedAgent(version, replies, { files, limit, system: "You help." })
  const { id: sessionID } = agent.host.sessions.create({ title: "Scripted" })
  for (const { name, prompt, compact, command, arguments: args } of steps) {
    await agent.host.settled()
    place.write({ "trace.jsonl": "" })
    const sent = requests.length
    const done = compact
      ? agent.compact(sessionID)
      : agent.stream({ sessionID, prompt: prompt ?? `/${command} ${args}` }).result
    await done.catch((error) => expect(error.message).toBe("no such luck"))
    await agent.host.settled()

    const theirs = recording.steps[name]
    expect(summarise(place.read("trace.jsonl"), requests.slice(sent)), name).toEqual({
      trace: edited(`${theirs.trace.join("\n")}\n`, Object.values(departures))
        .trimEnd()
        .split("\n"),
      requests: theirs.requests.map((request) => ({
        ...request,
        messages: request.messages.map((text) => edited(text, wording)),
      })),
    })
  }
})
