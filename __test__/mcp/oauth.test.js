// Signing in to a remote server through `host.auth`.
import { createHash } from "node:crypto"
import { createMcpHandler } from "@modelcontextprotocol/server"
import { expect, test } from "vitest"
import { createServer } from "../fixtures/mcp/server.mjs"
import { mcpToolIds, openRemote, serve } from "./support.js"

/** An MCP server, and a separate authorization server that approves everyone and rotates its refresh tokens. */
async function protectedServer() {
  const state = { issued: 0, access: undefined, refresh: undefined, requests: [], tokensSeen: new Set() }
  let challenge
  const issuer = await serve(async (request) => {
    const { origin, pathname, searchParams } = new URL(request.url)
    state.requests.push({ pathname, key: request.headers.get("x-key") })
    if (pathname === "/register") return Response.json({ ...(await request.json()), client_id: "registered" })
    if (pathname === "/authorize") {
      challenge = searchParams.get("code_challenge")
      const location = `${searchParams.get("redirect_uri")}?code=granted&state=${searchParams.get("state")}`
      return new Response(null, { status: 302, headers: { location } })
    }
    if (pathname === "/token") {
      const form = new URLSearchParams(await request.text())
      const isValid = form.has("code")
        ? createHash("sha256").update(form.get("code_verifier")).digest("base64url") === challenge
        : form.get("refresh_token") === state.refresh
      if (!isValid) return Response.json({ error: "invalid_grant" }, { status: 400 })
      state.issued += 1
      state.access = `access-${state.issued}`
      state.refresh = `refresh-${state.issued}`
      return Response.json({ token_type: "Bearer", access_token: state.access, refresh_token: state.refresh })
    }
    return Response.json({
      issuer: origin,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      registration_endpoint: `${origin}/register`,
      response_types_supported: ["code"],
      code_challenge_methods_supported: ["S256"],
    })
  })
  const handler = createMcpHandler(createServer)
  const { url } = await serve((request) => {
    if (request.url.includes("/.well-known/"))
      return Response.json({ resource: url, authorization_servers: [issuer.origin] })
    const token = request.headers.get("authorization")
    state.tokensSeen.add(token)
    return token === `Bearer ${state.access}` ? handler.fetch(request) : new Response(null, { status: 401 })
  })
  return { url, state }
}

function credentialStore() {
  const stored = new Map()
  return { get: (id) => stored.get(id), set: (id, credential) => stored.set(id, credential) }
}

async function signIn(host) {
  const authorization = await host.auth.authorize("mcp:s")
  await fetch(authorization.url)
  return authorization.complete()
}

test("a sign-in in the browser brings the tools, and the token is refreshed until the server revokes it", async () => {
  const { url, state } = await protectedServer()
  const host = await openRemote(url, { headers: { "x-key": "secret" } })
  expect(host.mcp.status()).toMatchObject([{ status: "needs_auth" }])
  expect(host.diagnostics).toMatchObject([{ code: "mcp-failed", help: expect.stringContaining('authorize("mcp:s")') }])
  expect(state.requests).toEqual([])

  const authorization = await host.auth.authorize("mcp:s")
  const callback = new URL(authorization.url).searchParams.get("redirect_uri")
  expect((await fetch(`${callback}?code=other&state=wrong`)).status).toBe(400)
  await fetch(authorization.url)
  expect(await authorization.complete()).toMatchObject({ type: "oauth", access: "access-1" })
  expect(await mcpToolIds(host)).toContain("s_picture")
  expect(host.diagnostics).toEqual([])

  state.access = "expired"
  await Promise.all([host.callTool("s_picture", {}), host.callTool("s_picture", {})])
  expect(await host.auth.get("mcp:s")).toMatchObject({ access: state.access, refresh: state.refresh })

  Object.assign(state, { access: "revoked", refresh: "revoked" })
  await expect(host.callTool("s_picture", {})).rejects.toThrow("needs a sign-in")
  await signIn(host)
  await host.callTool("s_picture", {})
  expect(state.requests.filter(({ key }) => key !== null)).toEqual([])
})

test("a stored token serves the next host, and never goes to another address under the same name", async () => {
  const options = { backend: { credentials: credentialStore() } }
  const { url } = await protectedServer()
  await signIn(await openRemote(url, {}, options))
  expect((await openRemote(url, {}, options)).mcp.status()).toMatchObject([{ status: "connected" }])

  const other = await protectedServer()
  expect((await openRemote(other.url, {}, options)).mcp.status()).toMatchObject([{ status: "needs_auth" }])
  expect([...other.state.tokensSeen]).toEqual([null])
})

test("with a registered client and a redirect to a service, the agent passes the address back", async () => {
  const { url, state } = await protectedServer()
  const oauth = { clientId: "mine", clientSecret: "hidden", scope: "read", redirectUri: "https://agent.invalid/back" }
  const host = await openRemote(url, { oauth })
  const authorization = await host.auth.authorize("mcp:s")
  expect(authorization.method).toBe("code")
  expect(Object.fromEntries(new URL(authorization.url).searchParams)).toMatchObject({
    client_id: "mine",
    scope: "read",
  })
  const address = (await fetch(authorization.url, { redirect: "manual" })).headers.get("location")
  await expect(authorization.complete(`${address}x`)).rejects.toThrow("not the address of this sign-in")
  expect(JSON.stringify(await authorization.complete(address))).not.toContain("hidden")
  expect(host.mcp.status()).toMatchObject([{ status: "connected" }])
  expect(state.requests.map(({ pathname }) => pathname)).not.toContain("/register")
})

test("close cancels a sign-in that is waiting", async () => {
  const host = await openRemote((await protectedServer()).url)
  const authorization = await host.auth.authorize("mcp:s")
  await host.close()
  await expect(authorization.complete()).rejects.toThrow("cancelled")
})

test("oauth: false offers no sign-in", async () => {
  const host = await openRemote((await protectedServer()).url, { oauth: false })
  expect(host.mcp.status()).toMatchObject([{ status: "failed" }])
  expect(host.auth.list()).toEqual([])
})
