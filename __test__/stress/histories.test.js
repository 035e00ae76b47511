// The model-based test of an agent's own history, at full size.
import { describe, test } from "vitest"
import { openStage, playConversations } from "../support/conversations.js"
import { project } from "../support/project.js"

describe.runIf(process.env.STRESS === "long")("random conversations", { timeout: 3_600_000 }, () => {
  test("100,000 in memory", async () => {
    await playConversations(await openStage(project()), 100_000)
  })

  test("500 on a file, through kills", async () => {
    await playConversations(await openStage(project(), { onFile: true }), 500)
  })
})
