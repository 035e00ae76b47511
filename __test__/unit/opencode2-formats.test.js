// The bridge converts from OpenCode 2's shapes to version 1's, and the version 2 dialect converts the other way.
import { homedir } from "node:os"
import { expect, test } from "vitest"
import { modelToV1, modelToV2 } from "../../js/formats/opencode2/agents.ts"
import { credentialToV1, credentialToV2 } from "../../js/formats/opencode2/credentials.ts"
import { errorToV1, errorToV2 } from "../../js/formats/opencode2/errors.ts"
import { mcpServerToV1, mcpServerToV2 } from "../../js/formats/opencode2/mcp.ts"
import { historyToV1, messageToV2 } from "../../js/formats/opencode2/messages.ts"
import { toVersion1, toVersion2 } from "../../js/formats/opencode2/names.ts"
import * as prompts from "../../js/formats/opencode2/prompts.ts"
import * as rules from "../../js/formats/opencode2/rules.ts"
import { sessionToV1, sessionToV2 } from "../../js/formats/opencode2/sessions.ts"
import { toolResultToV1, toolResultToV2 } from "../../js/formats/opencode2/tool-results.ts"

const MODEL = { providerID: "acme", modelID: "large", variant: "high" }
const TOKENS = { input: 1, output: 2, reasoning: 3, cache: { read: 4, write: 5 } }
const IMAGE = { type: "file", url: "data:image/png;base64,AAAA", mime: "image/png", filename: "a.png" }

test.each([
  ["bash", { command: "ls" }, "shell", { command: "ls" }],
  ["read", { filePath: "a", limit: 1 }, "read", { path: "a", limit: 1 }],
  ["task", { subagent_type: "plan", task_id: "ses_1" }, "subagent", { agent: "plan", sessionID: "ses_1" }],
  ["skill", { name: "knots" }, "skill", { id: "knots" }],
  ["apply_patch", { patchText: "" }, "patch", { patchText: "" }],
  ["other", { filePath: "a" }, "other", { filePath: "a" }],
])("a call to %s converts both ways", (v1Tool, v1Args, v2Tool, v2Args) => {
  expect([toVersion2.name(v1Tool), toVersion2.args(v1Tool, v1Args)]).toEqual([v2Tool, v2Args])
  expect([toVersion1.name(v2Tool), toVersion1.args(v2Tool, v2Args)]).toEqual([v1Tool, v1Args])
})

test("a model, a rule and a permission request survive a round trip", () => {
  const rule = { permission: "bash", pattern: "git *", action: "ask" }
  const request = {
    id: "per_1",
    sessionID: "ses_1",
    permission: "task",
    patterns: ["plan"],
    always: ["*"],
    metadata: { why: "test" },
    tool: { messageID: "msg_1", callID: "call_1" },
  }
  expect(modelToV1(modelToV2(MODEL))).toEqual(MODEL)
  expect(rules.ruleToV2(rule)).toEqual({ action: "shell", resource: "git *", effect: "ask" })
  expect(rules.ruleToV1(rules.ruleToV2(rule))).toEqual(rule)
  expect(rules.permissionRequestToV1(rules.permissionRequestToV2(request))).toEqual(request)
})

test.each(["~", "$HOME", "${HOME}"])("%s in a rule for OpenCode 2 becomes the home directory", (home) => {
  const rule = { permission: "read", pattern: `${home}/.ssh/*`, action: "deny" }
  expect(rules.ruleToExpandedV2(rule).resource).toBe(`${homedir()}/.ssh/*`)
})

test.each([
  { name: "MessageAbortedError", data: { message: "stopped" } },
  { name: "UnknownError", data: { message: "odd" } },
  { name: "APIError", data: { message: "slow down", statusCode: 429, isRetryable: true, responseBody: "{}" } },
])("$name survives a round trip", (error) => {
  expect(errorToV1(errorToV2(error))).toEqual(error)
})

test.each([
  { type: "api", key: "secret" },
  { type: "oauth", refresh: "r", access: "a", expires: 1.5, accountId: "me" },
])("an $type credential survives a round trip", (credential) => {
  expect(credentialToV1(credentialToV2(credential, "method"))).toEqual(credential)
})

test.each([
  [{ enabled: true }, { disabled: false }],
  [
    { enabled: false, oauth: false },
    { disabled: true, oauth: false },
  ],
  [
    { enabled: true, timeout: 5 },
    { disabled: false, timeout: { startup: 5, catalog: 5, execution: 5 } },
  ],
  [
    { enabled: true, timeout: 5, startup_timeout: 9 },
    { disabled: false, timeout: { startup: 9, catalog: 9, execution: 5 } },
  ],
  [
    { enabled: true, startup_timeout: 9 },
    { disabled: false, timeout: { startup: 9, catalog: 9 } },
  ],
  [
    { enabled: true, oauth: { clientId: "a" } },
    { disabled: false, oauth: { client_id: "a" } },
  ],
])("an MCP server with %j converts both ways", (v1, v2) => {
  const common = { type: "remote", url: "https://example.invalid" }
  expect(mcpServerToV2({ ...common, ...v1 })).toStrictEqual({ ...common, ...v2 })
  expect(mcpServerToV1({ ...common, ...v2 })).toStrictEqual({ ...common, ...v1 })
})

test.each([
  ["data:audio/wav;base64,AAAA", "audio/wav"],
  ["data:,a.png", "text/plain"],
  ["file:///project/Shot.PNG", "image/png"],
  ["file:///project/paper.pdf#page=2", "application/pdf"],
  ["file:///project/app.ts?start=1&end=9", "text/plain"],
  ["file:///project/Makefile", "text/plain"],
])("the attachment %s is %s, in the bridge and in the host", (uri, mime) => {
  const prompt = { text: "Look", files: [{ uri }] }
  expect([prompts.promptToParts(prompt)[1].mime, prompts.promptToV1Parts(prompt)[1].mime]).toEqual([mime, mime])
})

test("a prompt's parts survive a round trip, unless its text is changed on the way", () => {
  const parts = [
    { type: "text", text: "Look" },
    { type: "text", text: "A hint", synthetic: true },
    IMAGE,
    { type: "agent", name: "plan" },
  ]
  const prompt = prompts.partsToPrompt(parts)
  const { texts, ...fields } = prompts.metadataToV1Fields(prompts.v1FieldsToMetadata({ model: MODEL }, parts))
  expect(fields).toEqual({ model: MODEL })
  expect(prompts.promptToParts(prompt, texts)).toEqual(parts)
  expect(prompts.promptToParts({ text: "Redacted" }, texts)).toEqual([{ type: "text", text: "Redacted" }])
})

test("a tool's result survives a round trip", () => {
  const result = { title: "Drawn", output: "done", metadata: { truncated: true, size: 1 }, attachments: [IMAGE] }
  expect(toolResultToV1(toolResultToV2(result), { tool: "draw", args: {} }, "/project")).toEqual(result)
})

test("a session survives a round trip", () => {
  const session = {
    id: "ses_1",
    slug: "ses_1",
    version: "2.2.5",
    parentID: "ses_0",
    projectID: "project",
    directory: "/project",
    title: "Work",
    cost: 1,
    tokens: TOKENS,
    time: { created: 1, updated: 2 },
    permission: [{ permission: "bash", pattern: "*", action: "deny" }],
  }
  expect(sessionToV1(sessionToV2(session), "2.2.5")).toEqual(session)
})

test("a conversation survives a round trip", () => {
  const time = { start: 2, end: 3 }
  const read = { status: "completed", input: { filePath: "a" }, output: "text", time }
  const bash = { status: "error", input: { command: "false" }, error: "failed", time }
  const reply = { role: "assistant", parentID: "msg_1", agent: "plan", ...MODEL, cost: 1, tokens: TOKENS }
  const history = [
    { info: { id: "msg_1", role: "user", time: { created: 1 } }, parts: [{ type: "text", text: "Go" }] },
    {
      info: { ...reply, id: "msg_2", time: { created: 2, completed: 3 }, finish: "tool-calls" },
      parts: [
        { type: "step-start" },
        { type: "reasoning", text: "Hm" },
        { type: "tool", callID: "call_1", tool: "read", state: read },
        { type: "tool", callID: "call_2", tool: "bash", state: bash },
        { type: "step-finish", reason: "tool-calls" },
      ],
    },
    {
      info: { ...reply, id: "msg_3", time: { created: 4, completed: 5 }, finish: "stop" },
      parts: [{ type: "step-start" }, { type: "text", text: "Done" }, { type: "step-finish", reason: "stop" }],
    },
  ]
  const toolNames = { toV1: (name, args) => ({ tool: toVersion1.name(name), args: toVersion1.args(name, args) }) }
  const defaults = { sessionID: "ses_1", agent: "plan", model: MODEL }
  const context = { toolNames, directory: "/project", worktree: "/project" }
  expect(historyToV1(history.flatMap(messageToV2), defaults, context)).toMatchObject(history)
})
