// What the checked-in `checkouts-*` databases must give, whichever kind of database holds them.
import { join } from "node:path"
import { expect, test } from "vitest"
import { FOLDERS, layOut, toolsFor } from "../fixtures/storage/checkouts.mjs"
import { texts } from "./client.js"
import { onWindows, project } from "./project.js"

/** The host's session ids, and the approval and value that are called `name`. */
export async function contents(host, name) {
  return {
    sessions: (await host.sessions.loadList()).map(({ id }) => id).sort(),
    approval: host.check("reach", {}).action,
    value: await host.storage("notes").get(name),
  }
}

/** `restore(format, root)` gives the database of that format, as if its folders had been under `root`. */
export async function checkouts(restore, format) {
  const place = project({}, { git: false })
  const root = place.directory
  layOut(root)
  const database = await restore(format, root)
  const open = (folder, options) =>
    place.open({ directory: join(root, folder), database, tools: toolsFor(folder), ...options })
  return { ...place, database, open }
}

export function migrationCases(restore, formats = [1, 2]) {
  // The databases have POSIX paths.
  const posixTest = test.skipIf(onWindows)

  posixTest.each(formats)(
    "format %i: each folder finds what it stored, and no other checkout's sessions",
    async (format) => {
      const { open } = await checkouts(restore, format)
      const stranger = await open("unused-clone", { tools: toolsFor("main") })
      expect(await contents(stranger, "main")).toEqual({ sessions: [], approval: "ask", value: undefined })

      const noCommit = ["no-commit", "no-commit/src"]
      const sessionsOf = {
        main: ["main", "main/src"],
        "main/src": ["main", "main/src"],
        clone: ["clone", "clone, about another folder"],
        "no-sessions": [],
        ...(format > 1 && { "no-commit": noCommit, "no-commit/src": noCommit }),
      }
      for (const folder of FOLDERS) {
        const host = await open(folder)
        const sessions = sessionsOf[folder] ?? [folder]
        expect(await contents(host, folder), folder).toEqual({ sessions, approval: "allow", value: { from: folder } })
        if (!(await host.sessions.load(folder))) continue
        await host.sessions.prompt(folder, "Again", () => "Yes.")
        expect(texts(host.sessions.messages(folder))).toEqual([`from ${folder} \0`, "Done.", "Again", "Yes."])
      }
      expect((await open("main")).diagnostics).toEqual([])
    },
  )

  posixTest("format 1: what a checkout inherits is copied once, and is its own from then on", async () => {
    const { open } = await checkouts(restore, 1)
    const replicas = await Promise.all([open("main"), open("main")])
    await replicas[0].storage("notes").remove("main")
    await replicas[1].storage("notes").set("clone", "changed")
    expect(await (await open("main")).storage("notes").get("main")).toBeUndefined()
    expect(await (await open("clone")).storage("notes").get("clone")).toEqual({ from: "clone" })
  })

  posixTest("format 1: replicas that name the repository's id keep all, and no checkout takes from them", async () => {
    const { open } = await checkouts(restore, 1)
    const replica = await open("clone", { scope: "repository" })
    expect(await contents(await open("main"), "main")).toEqual({ sessions: [], approval: "ask", value: undefined })
    expect(await replica.sessions.loadList()).toHaveLength(5)
  })
}
