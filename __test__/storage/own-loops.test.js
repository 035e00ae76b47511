// An agent's own loop outside `sessions.run`, as other hosts see it. The stress suite kills real processes.
import { expect, test } from "vitest"
import { memoryDatabase } from "../support/memory-database.js"
import { project } from "../support/project.js"

const model = { providerID: "p", modelID: "m" }
const says = (role, text) => ({ role, content: [{ type: "text", text }] })
const call = { role: "assistant", content: [{ type: "tool-call", id: "c", name: "look", input: {} }] }
const result = {
  role: "tool",
  content: [{ type: "tool-result", id: "c", name: "look", result: { type: "text", value: "seen" } }],
}

async function twoHosts() {
  const database = memoryDatabase()
  const place = project()
  const first = await place.open({ database })
  const second = await place.open({ database })
  const [{ locks }] = database.scopes.values()
  return { first, second, locks }
}

async function step(host, sessionID, messages, reply) {
  await (await host.prepareRequest({ sessionID, model, messages: [says("user", "Go"), ...messages] })).finish(reply)
}

/** Each reply's error, or else the state of its call or its text. */
async function replies({ sessions }, sessionID) {
  await sessions.load(sessionID)
  const stored = sessions.messages(sessionID).filter(({ info }) => info.role === "assistant")
  return stored.flatMap(
    ({ info, parts }) => info.error?.name ?? parts.flatMap((part) => part.state?.status ?? part.text ?? []),
  )
}

test("its turn is marked as aborted once its host is gone, unless another host has gone on with it", async () => {
  const { first, second, locks } = await twoHosts()
  for (const sessionID of ["left", "continued", "ended"]) await step(first, sessionID, [], call)
  expect(await replies(second, "left")).toEqual(["pending"])
  const [firstLock] = locks

  await second.prepareRequest({ sessionID: "continued", model, messages: [says("user", "Go"), call, result] })
  await second.sessions.run("ended", () => step(second, "ended", [call, result], says("assistant", "Done")))
  locks.delete(firstLock)
  expect(await replies(second, "left")).toEqual(["MessageAbortedError"])
  expect(await replies(second, "continued")).toEqual(["completed"])
  expect(await replies(second, "ended")).toEqual(["completed", "Done"])
})

test("it holds no lock between turns, and a host that closes has not crashed", async () => {
  const { first, second, locks } = await twoHosts()
  await step(first, "answered", [], says("assistant", "Done"))
  await step(first, "removed", [], call)
  first.sessions.remove("removed")
  await first.sessions.flush()
  expect(locks.size).toBe(0)

  await step(first, "open", [], call)
  await first.close()
  expect(locks.size).toBe(0)
  expect(await replies(second, "open")).toEqual(["pending"])
})
