// The quick run of the model-based test. __test__/stress/histories.test.js has the long one.
import { test } from "vitest"
import { openStage, playConversations } from "../support/conversations.js"
import { project } from "../support/project.js"

test("random conversations lose nothing, skip no hook, and are sent as given", async () => {
  await playConversations(await openStage(project()), 400)
})

test("random conversations in a database file lose nothing when the process is killed", async () => {
  await playConversations(await openStage(project(), { onFile: true }), 15)
})
