// Finds which user's process is at the other end of a loopback connection. It asks the operating system, because a
// secret in the URL would not survive `new URL("/session", serverUrl)`.
import type { Socket } from "node:net"
import { addon } from "../../native/addon.ts"

export type Owner = "this user" | "another user" | "unknown"

/** Finds who opened a connection that was accepted on 127.0.0.1:`serverPort`. */
export async function findConnectionOwner(
  { remoteAddress, remotePort: clientPort }: Socket,
  serverPort: number,
): Promise<Owner> {
  // From another loopback address, the same pair of ports could be another connection's.
  if (clientPort === undefined || remoteAddress !== "127.0.0.1") return "unknown"
  // A listing can skip a row while other sockets come and go, so the system is asked twice.
  const isOwn = (await isFromThisUser(clientPort, serverPort)) ?? (await isFromThisUser(clientPort, serverPort))
  if (isOwn === null) return "unknown"
  return isOwn ? "this user" : "another user"
}

/** Returns `null` if the system does not list the connection. */
async function isFromThisUser(clientPort: number, serverPort: number): Promise<boolean | null> {
  if (process.platform === "win32") return addon().isFromThisUser(clientPort, serverPort)
  const user =
    process.platform === "linux" ? await userInProc(clientPort, serverPort) : await userInLsof(clientPort, serverPort)
  return user === undefined ? null : user === process.geteuid?.()
}

async function userInProc(clientPort: number, serverPort: number): Promise<number | undefined> {
  const { readFile } = process.getBuiltinModule("node:fs/promises")
  const littleEndian = process.getBuiltinModule("node:os").endianness() === "LE"
  const [loopback, mapped] = littleEndian ? ["0100007F", "FFFF0000"] : ["7F000001", "0000FFFF"]
  const tables = { tcp: loopback, tcp6: `${"0".repeat(16)}${mapped}${loopback}` }

  for (const [table, address] of Object.entries(tables)) {
    const endpoint = (port: number): string => `${address}:${port.toString(16).toUpperCase().padStart(4, "0")}`
    const rows = (await readFile(`/proc/net/${table}`, "latin1").catch(() => "")).split("\n")
    for (const row of rows.filter((line) => line.includes(` ${endpoint(clientPort)} ${endpoint(serverPort)} `))) {
      // From the eighth column on, a row has the user id, a timeout and the inode.
      const [user, , inode] = row.trim().split(/\s+/).slice(7)
      // A socket that its process has closed has no inode, and is listed as root's.
      if (inode !== "0") return Number(user)
    }
  }
  return undefined
}

/** `lsof` prints a `u` line for each process, then an `n` line for each of its sockets. */
function userInLsof(clientPort: number, serverPort: number): Promise<number | undefined> {
  const { execFile } = process.getBuiltinModule("node:child_process")
  const options = { env: { PATH: "/usr/sbin:/usr/bin:/usr/local/sbin" }, timeout: 5000 }
  return new Promise((resolve) => {
    execFile("lsof", ["-nP", `-iTCP@127.0.0.1:${clientPort}`, "-Fun"], options, (_, stdout) => {
      const lines = stdout.split("\n")
      const socket = lines.indexOf(`n127.0.0.1:${clientPort}->127.0.0.1:${serverPort}`)
      const user = lines.findLast((line, index) => index < socket && line.startsWith("u"))
      resolve(user === undefined ? undefined : Number(user.slice(1)))
    })
  })
}
