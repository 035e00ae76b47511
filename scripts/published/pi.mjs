// Has four published plugins do their jobs inside pi, each in its process and in a child, as the terminal interface runs them.
//
//   node scripts/published/pi.mjs --install [PART-OF-A-NAME]     runs no plugin code, and needs the network
//   scripts/loopback-only.sh node scripts/published/pi.mjs [PART-OF-A-NAME]
import assert from "node:assert/strict"
import { fileURLToPath } from "node:url"
import { parseArgs } from "node:util"
import { install } from "opencode-plugin-host"
import { piProject } from "../../__test__/pi/program.js"
import { stage } from "../../__test__/support/turns/stage.js"

const cache =
  process.env.PUBLISHED_CACHE ?? fileURLToPath(new URL("../../node_modules/.cache/published", import.meta.url))
const { values, positionals } = parseArgs({ options: { install: { type: "boolean" } }, allowPositionals: true })
const [wanted = ""] = positionals

/** A reply that calls a tool with the first match of `pattern` in the request. */
const usingMatch = (pattern, call) => (request) => ({
  calls: [call(pattern.exec(JSON.stringify(request.messages))?.[0])],
})
const inTerminal = (tool, args) => usingMatch(/pty_[\da-f]{6,}/, (id) => [tool, { id, ...args }])

const TRIALS = {
  "@tarquinen/opencode-dcp@3.1.14": {
    files: { "notes.txt": "a long and tedious line\n".repeat(200) },
    prompts: ["What is in the notes?", "Now something else."],
    replies: [
      ["read", { path: "notes.txt" }],
      "One line, many times.",
      ["compress", { topic: "Notes", content: [{ startId: "m0001", endId: "m0003", summary: "The notes repeat." }] }],
      "done",
      "done",
    ],
    async check(project) {
      assert.match(JSON.stringify(project.requests[2]), /tedious/)
      await project.pi("-p", "And after a restart?", "--approve", "--continue")
      assert.equal(project.requests.length, 5)
      for (const { messages } of project.requests.slice(3)) {
        assert.match(JSON.stringify(messages[1]), /The notes repeat/)
        assert.doesNotMatch(JSON.stringify(messages), /tedious/)
      }
    },
  },
  "opencode-vibeguard@0.1.0": {
    files: {
      "key.txt": "open-sesame-42",
      "vibeguard.config.json": {
        enabled: true,
        patterns: { keywords: [{ value: "open-sesame-42", category: "KEY" }] },
      },
    },
    replies: [
      ["read", { path: "key.txt" }],
      usingMatch(/__VG_\w+__/, (content) => ["write", { path: "copy.txt", content }]),
      "done",
    ],
    check(project) {
      assert.equal(project.requests.length, 3)
      assert.doesNotMatch(JSON.stringify(project.requests), /sesame/)
      assert.equal(project.read("copy.txt"), "open-sesame-42")
    },
  },
  "cc-safety-net@2.4.5": {
    files: { ".env": "KEY=1" },
    replies: [
      ["bash", { command: "echo fine" }],
      ["bash", { command: "git reset --hard" }],
      ["read", { path: ".env" }],
      "done",
    ],
    check(project) {
      assert.match(project.results().join("|"), /^fine\s*\|.*BLOCKED.*\|.*BLOCKED/s)
    },
  },
  "opencode-pty@0.1.3": {
    replies: [
      [
        "pty_spawn",
        {
          command: "sh",
          args: ["-c", 'read name; test -t 0 && echo "hello $name"; touch said; read end'],
          description: "Greets",
        },
      ],
      inTerminal("pty_write", { data: "world\n" }),
      ["bash", { command: "until [ -e said ]; do sleep 0.1; done", timeout: 20 }],
      inTerminal("pty_read"),
      inTerminal("pty_kill", { cleanup: true }),
      "done",
    ],
    check(project) {
      assert.match(project.results()[3], /hello world/)
    },
  },
}

async function installOne(spec) {
  const place = stage({ "opencode.json": { plugin: [spec] } })
  const env = { ...process.env, XDG_CACHE_HOME: cache, XDG_CONFIG_HOME: place.path("~/.config") }
  const { packages } = await install({ directory: place.directory, timeouts: { install: 900_000 }, env })
  console.log(spec, packages[0]?.status)
}

async function tryOne(spec, { files, replies, prompts = ["go"], check }, isolate) {
  const name = isolate ? `${spec}, isolated` : spec
  const project = await piProject({
    files: { "opencode.json": { plugin: [spec] }, ...files },
    replies,
    settings: { opencodePluginHost: { isolate } },
    env: { XDG_CACHE_HOME: cache },
  })
  const printed = await project.pi("--approve", "-p", ...prompts)
  try {
    await check(project)
    console.log(`ok    ${name}\n${printed}`)
  } catch (error) {
    console.log(`FAIL  ${name}: ${error.message.slice(0, 2000)}\n${printed}`)
    process.exitCode = 1
  } finally {
    project.remove()
  }
}

for (const [spec, trial] of Object.entries(TRIALS).filter(([each]) => each.includes(wanted))) {
  if (values.install) await installOne(spec)
  else for (const isolate of [false, true]) await tryOne(spec, trial, isolate)
}
