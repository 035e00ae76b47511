// Whose process is at the other end of a loopback connection. The system is asked, because a secret in the address
// would not survive `new URL("/session", serverUrl)`.
import type { Socket } from "node:net"
import { addon } from "../../native/addon.ts"

export type Owner = "this user" | "another user" | "unknown"

/** Finds who opened a connection that was accepted on 127.0.0.1:`to`. */
export async function findConnectionOwner({ remoteAddress, remotePort: from }: Socket, to: number): Promise<Owner> {
  // From another loopback address, the same pair of ports could be another connection's.
  if (from === undefined || remoteAddress !== "127.0.0.1") return "unknown"
  // A listing can skip a row while other sockets come and go, so the system is asked twice.
  const isOwn = (await isFromThisUser(from, to)) ?? (await isFromThisUser(from, to))
  if (isOwn === null) return "unknown"
  return isOwn ? "this user" : "another user"
}

async function isFromThisUser(from: number, to: number): Promise<boolean | null> {
  if (process.platform === "win32") return addon().isFromThisUser(from, to)
  const user = process.platform === "linux" ? await userInProc(from, to) : await userInLsof(from, to)
  return user === undefined ? null : user === process.geteuid?.()
}

async function userInProc(from: number, to: number): Promise<number | undefined> {
  const { readFile } = process.getBuiltinModule("node:fs/promises")
  const littleEndian = process.getBuiltinModule("node:os").endianness() === "LE"
  const [loopback, mapped] = littleEndian ? ["0100007F", "FFFF0000"] : ["7F000001", "0000FFFF"]
  const tables = { tcp: loopback, tcp6: `${"0".repeat(16)}${mapped}${loopback}` }

  for (const [table, address] of Object.entries(tables)) {
    const endpoint = (port: number): string => `${address}:${port.toString(16).toUpperCase().padStart(4, "0")}`
    const rows = (await readFile(`/proc/net/${table}`, "latin1").catch(() => "")).split("\n")
    for (const row of rows.filter((line) => line.includes(` ${endpoint(from)} ${endpoint(to)} `))) {
      // From the eighth column on, a row has the user id, a timeout and the inode.
      const [user, , inode] = row.trim().split(/\s+/).slice(7)
      // A socket that its process has closed has no inode, and is listed as root's.
      if (inode !== "0") return Number(user)
    }
  }
  return undefined
}

/** `lsof` prints a `u` line for each process, then an `n` line for each of its sockets. */
function userInLsof(from: number, to: number): Promise<number | undefined> {
  const { execFile } = process.getBuiltinModule("node:child_process")
  const options = { env: { PATH: "/usr/sbin:/usr/bin:/usr/local/sbin" }, timeout: 5000 }
  return new Promise((resolve) => {
    execFile("lsof", ["-nP", `-iTCP@127.0.0.1:${from}`, "-Fun"], options, (_, stdout) => {
      const lines = stdout.split("\n")
      const socket = lines.indexOf(`n127.0.0.1:${from}->127.0.0.1:${to}`)
      const user = lines.findLast((line, index) => index < socket && line.startsWith("u"))
      resolve(user === undefined ? undefined : Number(user.slice(1)))
    })
  })
}
