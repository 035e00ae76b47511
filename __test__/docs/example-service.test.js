import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, readdirSync } from "node:fs"
import { join, resolve } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { runtimes } from "../../runtimes/index.mjs"
import { said } from "../support/agent.js"
import { realUrl } from "../support/postgres.js"
import { project } from "../support/project.js"
import { scriptedModel } from "../support/scripted-model.js"

// Node 20 does not run TypeScript.
const binary = process.versions.bun ? process.execPath : (runtimes.node24 ?? process.execPath)

const TASK = { description: "Look", prompt: "Look around", subagent_type: "general" }

test.each([["its default file", undefined], ...(realUrl ? [["PostgreSQL", realUrl]] : [])])(
  "with %s, the service goes on after a kill and on a replica",
  async (_, DATABASE) => {
    const place = project({ "opencode.json": { permission: { task: "ask" } } })
    const endpoint = await scriptedModel(["One.", "Two.", "Three.", { calls: [["task", TASK]] }, "Looked.", "Four."])
    onTestFinished(endpoint.close)
    const path = `/sessions/${crypto.randomUUID()}`

    async function start() {
      const options = {
        cwd: place.directory,
        env: { ...place.env, DATABASE, PORT: "0" },
        stdio: ["ignore", "pipe", "inherit"],
      }
      const child = spawn(binary, [resolve("examples/service/main.ts"), endpoint.url, "any"], options)
      onTestFinished(() => void child.kill("SIGKILL"))
      const url = String(await once(child.stdout, "data")).trim() + path
      return { child, url, say: async (body) => (await (await fetch(url, { method: "POST", body })).json()).text }
    }

    const [first, replica] = await Promise.all([start(), start()])
    expect((await fetch(replica.url)).status).toBe(404)
    expect(await first.say("a")).toBe("One.")
    first.child.kill("SIGKILL")
    expect(await replica.say("b")).toBe("Two.")
    const restarted = await start()
    expect(await restarted.say("c")).toBe("Three.")
    expect([said(endpoint.requests[2], "user"), said(endpoint.requests[2], "assistant")]).toEqual([
      ["a", "b", "c"],
      ["One.", "Two."],
    ])
    expect(await (await fetch(replica.url)).json()).toHaveLength(6)

    await restarted.say("d")
    restarted.child.kill("SIGKILL")
    const [{ id, args }] = await (await fetch(`${replica.url}/approvals`)).json()
    expect(args).toEqual(TASK)
    const approve = () => fetch(`${replica.url}/approvals`, { method: "POST", body: JSON.stringify({ [id]: "once" }) })
    expect(await (await approve()).json()).toEqual({ text: "Four.", waiting: [] })
    expect((await approve()).status).toBe(404)
    expect(readdirSync(place.directory).filter((name) => name.includes(".db"))).toEqual([])
    expect(existsSync(join(place.env.HOME, ".local/share/chat-service/sessions.db"))).toBe(!DATABASE)
  },
)
