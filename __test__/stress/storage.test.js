// Processes that are killed, and that share a database. `npm run stress` runs the same cases at full size.
import { postgres } from "opencode-plugin-host/postgres"
import { describe, onTestFinished, test } from "vitest"
import { newPool, newSchema, realUrl } from "../support/postgres.js"
import { project } from "../support/project.js"
import { loopSurvivesKills, survivesKills, takesTurns } from "../support/workers.js"

function inFile(place) {
  const database = place.path("sessions.db")
  return [{ database }, database]
}

function onServer() {
  const pool = newPool(realUrl)
  const schema = newSchema()
  onTestFinished(() => pool.end())
  return [{ database: realUrl, schema }, postgres(pool, { schema })]
}

describe.each([["a file", inFile], ...(realUrl ? [["PostgreSQL", onServer]] : [])])(
  "%s",
  { timeout: 900_000 },
  (name, choose) => {
    test.skipIf(process.platform === "win32")(
      "after kills at random points, each turn is whole or aborted",
      async () => {
        const place = project()
        const summary = await survivesKills(place, ...choose(place))
        if (process.env.STRESS === "long") console.log(`${name}: ${summary}`)
      },
    )

    test.skipIf(process.platform === "win32").each(["in sessions.run", "by itself"])(
      "so is each turn of an agent's own loop, %s",
      async (ownLoop) => {
        const place = project()
        await loopSurvivesKills(place, ...choose(place), ownLoop)
      },
    )

    test("two processes create the database at once, and take turns in one session", async () => {
      const place = project()
      await takesTurns(place, ...choose(place))
    })
  },
)
