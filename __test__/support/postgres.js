// A PostgreSQL for tests: the server that TEST_POSTGRES_URL names, or else PGlite behind a socket of its own.
import { once } from "node:events"
import { connect, createServer } from "node:net"
import pg from "pg"
import { onTestFinished } from "vitest"

/** PGlite runs all its connections as one, so locks between them need a real server. */
export const realUrl = process.env.TEST_POSTGRES_URL

export async function startPGlite() {
  const [{ PGlite }, { PGLiteSocketServer }] = await Promise.all([
    import("@electric-sql/pglite"),
    import("@electric-sql/pglite-socket"),
  ])
  const db = await PGlite.create()
  const server = new PGLiteSocketServer({ db, port: 0, maxConnections: 100 })
  await server.start()
  return {
    url: `postgres://postgres@${server.getServerConn()}/postgres`,
    stop: () => server.stop().then(() => db.close()),
  }
}

export const newPool = (connectionString, more) => new pg.Pool({ connectionString, ...more }).on("error", () => {})

export const newSchema = () => `test_${crypto.randomUUID().replaceAll("-", "")}`

/** A proxy to the server that the test can disconnect and reconnect. */
export async function cable(url) {
  const target = new URL(url)
  const sockets = new Set()
  const links = []
  let isCut = false
  const server = createServer((near) => {
    if (isCut) return void near.destroy()
    const far = connect(Number(target.port), target.hostname)
    const link = { near, far, sent: "", isSilent: false }
    links.push(link)
    near.on("data", (data) => (link.sent += data))
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from)
      from
        .on("error", () => {})
        .on("close", () => link.isSilent || to.destroy())
        .pipe(to)
    }
  }).listen(0, "127.0.0.1")
  await once(server, "listening")
  onTestFinished(() => void server.close())
  return {
    url: Object.assign(new URL(url), { host: `127.0.0.1:${server.address().port}` }).href,
    cut() {
      isCut = true
      for (const socket of sockets) socket.destroy()
    },
    /** Ends the server's side of the connections that have sent `text`. The result lets their clients find out. */
    dropSilently(text) {
      const dropped = links.filter(({ sent }) => sent.includes(text))
      for (const link of dropped) {
        link.isSilent = true
        link.far.unpipe(link.near)
        link.near.unpipe(link.far)
        link.far.destroy()
      }
      return () => dropped.forEach(({ near }) => near.destroy())
    },
    mend: () => void (isCut = false),
  }
}
