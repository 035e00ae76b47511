// Lists what every `database` must do, as cases for any test runner. Each works in scopes of its own.
import type { Awaitable, Connection, Database, Host } from "../../../index.js"
import type * as Kit from "../../../types/testing.js"
import { createHost } from "../../host/index.ts"
import { TemporaryProject } from "../project.ts"
import { connectionCases } from "./connections.ts"
import { hostCases } from "./hosts.ts"

export const databaseContract: typeof Kit.databaseContract = (database, replica = database) => [
  ...Object.entries(connectionCases).map(([name, check]) => ({
    name,
    run: () =>
      withCleanup(async (onCleanup) => {
        const { Connections } = await import("../../storage/connect.ts")
        const open = (which: string | Database, scope: string): Promise<Connection> => {
          const connections = new Connections(which, 5000)
          onCleanup(() => connections.close())
          return connections.open(scope, true)
        }
        const scope = `contract ${crypto.randomUUID()}`
        await check(await open(database, scope), await open(replica, scope), await open(database, `${scope}'`))
      }),
  })),
  ...Object.entries(hostCases).map(([name, check]) => ({
    name,
    run: () =>
      withCleanup(async (onCleanup) => {
        const project = new TemporaryProject()
        onCleanup(() => project.remove())
        project.start({ files: { ".git/opencode": crypto.randomUUID() } })
        const common = { directory: project.directory, env: project.env, offline: true, watch: false }
        let opened = 0
        await check(async (options): Promise<Host> => {
          const host = await createHost({ ...common, database: opened++ % 2 ? replica : database, ...options })
          onCleanup(() => host.close())
          return host
        })
      }),
  })),
]

async function withCleanup(
  work: (onCleanup: (cleanup: () => Awaitable<unknown>) => void) => Promise<void>,
): Promise<void> {
  const steps: (() => Awaitable<unknown>)[] = []
  try {
    await work((cleanup) => steps.unshift(cleanup))
  } finally {
    for (const cleanup of steps) await cleanup()
  }
}
