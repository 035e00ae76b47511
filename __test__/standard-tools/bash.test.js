import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { onWindows } from "../support/project.js"
import { withTools } from "./support.js"

/** A process that nobody has reaped yet has ended too. */
function isRunning(pid) {
  try {
    if (process.platform === "linux") return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"))
    return !execFileSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).startsWith("Z")
  } catch {
    return false
  }
}

/** Starts a job that ignores SIGTERM, prints its id and waits. */
const STUBBORN = `(trap "" TERM; exec sleep 600) & echo $!; wait`

function nextOutput(host) {
  return new Promise((resolve) =>
    host.on("message.part.updated", ({ properties: { part } }) => {
      if (part.state?.status === "running" && part.state.metadata?.output) resolve(part.state.metadata.output)
    }),
  )
}

describe.skipIf(onWindows)("bash", () => {
  test("a timeout ends the whole group, and keeps what was printed", async () => {
    const { call } = await withTools()
    const { output, metadata } = await call("bash", { command: STUBBORN, timeout: 1500 })
    expect(output).toMatch(/^\d+\n[^]*exceeding timeout 1500 ms/)
    expect(metadata.exit).toBe(null)
    await expect.poll(() => isRunning(Number.parseInt(output))).toBe(false)
  })

  test("an abort ends the whole group, and the model's next request has what was printed", async () => {
    const { call, host } = await withTools()
    const request = { sessionID: "s", model: { providerID: "a", modelID: "b" } }
    const prepared = await host.prepareRequest({
      ...request,
      messages: [{ role: "user", content: [{ type: "text", text: "Go" }] }],
    })
    const toolCall = { type: "tool-call", id: "c", name: "bash", input: { command: STUBBORN } }
    await prepared.finish({ role: "assistant", content: [toolCall] })

    const controller = new AbortController()
    const printed = nextOutput(host)
    const running = call("bash", toolCall.input, { callID: "c", abort: controller.signal })
    const pid = Number(await printed)
    controller.abort(new Error("enough"))
    await expect(running).rejects.toThrow("enough")
    await expect.poll(() => isRunning(pid)).toBe(false)
    expect(JSON.stringify((await host.prepareRequest(request)).messages)).toContain(`${pid}\\n\\n\\nenough`)
  })

  test("closing the host ends a command, even one that has a signal of its own", async () => {
    const { call, host } = await withTools()
    const printed = nextOutput(host)
    const outcome = call("bash", { command: STUBBORN }, { abort: new AbortController().signal }).catch(String)
    const pid = Number(await printed)
    await host.close()
    expect(await outcome).toContain("closed")
    await expect.poll(() => isRunning(pid)).toBe(false)
  })

  test("a background job does not hold up the call", async () => {
    const { call } = await withTools()
    const { output, metadata } = await call("bash", { command: "sleep 600 & echo $!; cat" })
    expect([metadata.exit, isRunning(Number(output))]).toEqual([0, true])
    process.kill(Number(output))
  })

  test("long output is saved whole, and the result has its end", async () => {
    const { call } = await withTools({ "opencode.json": { tool_output: { max_bytes: 20 } } })
    const { output, metadata } = await call("bash", { command: "yes 日本語 | head -n 200000; echo end" })
    expect(output).toBe(`...output truncated...\n\nFull output saved to: ${metadata.outputPath}\n\n日本語\nend\n`)
    expect(metadata.output.length).toBeLessThan(30_010)
    expect(readFileSync(metadata.outputPath, "utf8") === `${"日本語\n".repeat(200_000)}end\n`).toBe(true)
  })

  test("a command gets the host's variables, and a missing folder is named", async () => {
    const { call, home } = await withTools()
    expect((await call("bash", { command: "echo $HOME", timeout: 2 ** 40 })).output).toBe(`${home}\n`)
    await expect(call("bash", { command: "true", workdir: "absent" })).rejects.toThrow("workdir is not a directory")
  })
})
