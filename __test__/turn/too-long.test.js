import { expect, test } from "vitest"
import { project } from "../support/project.js"
import { failure, model, says, textsOf } from "./support.js"

test("a prompt that is too long by itself fails after few requests, and the session goes on", async () => {
  const host = await project().open()
  const kinds = []
  async function send(request) {
    kinds.push(request.kind)
    if (textsOf(request).join().length > 20_000) throw failure(400, "prompt is too long")
    return says("Done")
  }
  const run = (sessionID, prompt) => host.runTurn({ sessionID, model, prompt, send })
  const tooLong = "word ".repeat(200_000)

  await expect(run("new", tooLong)).rejects.toThrow("too long")
  expect(kinds.splice(0)).toEqual(["step"])

  await run("old", "Hello")
  await expect(run("old", tooLong)).rejects.toThrow("too long")
  expect(kinds.splice(0)).toEqual(["step", "step", "compaction", "step"])

  for (const sessionID of ["new", "old"]) expect((await run(sessionID, "Shorter")).text).toBe("Done")
})
