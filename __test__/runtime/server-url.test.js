import { execFile } from "node:child_process"
import { existsSync } from "node:fs"
import { get } from "node:http"
import { createOpencodeClient } from "@opencode-ai/sdk/v2/client"
import { expect, test } from "vitest"
import { connect } from "../support/client.js"
import { project } from "../support/project.js"

const statusOf = (url, headers) =>
  new Promise((resolve, reject) =>
    get(url, { headers }, (response) => resolve(response.resume().statusCode)).on("error", reject),
  )

test("serverUrl works however a plugin uses it", async () => {
  const { context, client, host } = await connect()
  const { serverUrl } = context
  const { id } = host.sessions.create()
  expect(serverUrl).toBeInstanceOf(URL)
  expect([serverUrl.hostname, JSON.stringify(serverUrl)]).toEqual(["127.0.0.1", `"${new URL(serverUrl).href}"`])
  for (const url of [
    new URL("/session", serverUrl),
    `${serverUrl}session`,
    `${serverUrl}/session`,
    `${client._client.getConfig().baseUrl}/session`,
  ]) {
    expect(await (await fetch(url)).json()).toMatchObject([{ id }])
  }
  expect((await (await fetch(serverUrl)).json()).name).toBe("NotFoundError")

  const remote = createOpencodeClient({ baseUrl: serverUrl.origin })
  expect((await remote.session.update({ sessionID: id, title: "Über" })).data.title).toBe("Über")
  const { stream } = await remote.event.subscribe({}, { sseMaxRetryAttempts: 1 })
  expect((await stream.next()).value.type).toBe("server.connected")
  host.emit({ type: "mine", properties: {} })
  expect((await stream.next()).value.type).toBe("mine")

  await host.close()
  expect((await stream.next()).done).toBe(true)
  await expect(fetch(serverUrl)).rejects.toThrow()
})

test("refuses web pages", async () => {
  const { context, problems } = await connect()
  const url = `${context.serverUrl}config`
  const { port } = context.serverUrl
  expect(await statusOf(url, { host: `localhost:${port}` })).toBe(200)
  for (const headers of [
    { origin: "https://example.invalid" },
    { origin: "null" },
    { "sec-fetch-site": "cross-site" },
    { host: `example.invalid:${port}` },
  ]) {
    expect(await statusOf(url, headers)).toBe(403)
  }
  expect(problems("request-refused")).toHaveLength(1)
})

// Only root can start a process as someone else.
test.runIf(process.geteuid?.() === 0 && existsSync("/usr/bin/setpriv"))(
  "serves this user's other processes, and no other user's",
  async () => {
    const { host, port } = (await connect()).context.serverUrl
    const script = `exec 3<>/dev/tcp/127.0.0.1/${port}; printf 'GET /config HTTP/1.1\\r\\nHost: ${host}\\r\\n\\r\\n' >&3; head -n 1 <&3`
    const ask = (user) =>
      new Promise((resolve) =>
        execFile("/usr/bin/setpriv", [`--reuid=${user}`, "bash", "-c", script], { cwd: "/" }, (_, stdout) =>
          resolve(stdout),
        ),
      )
    expect(await ask(0)).toContain("200")
    expect(await ask(65534)).toContain("403")
  },
)

test("refuses a body that is not JSON, or too large", async () => {
  const { serverUrl } = (await connect()).context
  const post = async (body) => (await fetch(`${serverUrl}session`, { method: "POST", body })).status
  expect([await post("{"), await post("null"), await post(Buffer.alloc(33 * 2 ** 20))]).toEqual([400, 400, 413])
})

test("neither the listener nor an open stream keeps the process alive, and fetch stays the agent's", async () => {
  const { code, stdout, stderr } = await project().run(`
    const before = fetch
    async function plugin({ serverUrl, client }) {
      await client.event.subscribe()
      console.log((await (await fetch(new URL("/global/health", serverUrl))).json()).healthy)
      return {}
    }
    await api.createHost({ plugins: [plugin], offline: true })
    console.log(fetch === before)`)
  expect([code, stdout], stderr).toEqual([0, "true\ntrue\n"])
})
