// Runs real processes on one database, either killed at seeded points or concurrently.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { resolve } from "node:path"
import { createInterface } from "node:readline"
import { expect, onTestFinished } from "vitest"
import { texts } from "./client.js"

/** Gives the prompts whose turns resolved. `killAfter` is a number of turns, and then of milliseconds. */
async function work(place, job, killAfter) {
  const script = resolve("__test__/fixtures/storage/worker.mjs")
  const options = { cwd: place.directory, env: place.env, stdio: ["ignore", "pipe", "inherit"] }
  const child = spawn(process.execPath, [script, JSON.stringify(job)], options)
  onTestFinished(() => void child.kill("SIGKILL"))
  const closed = once(child, "close")
  const resolved = []
  for await (const line of createInterface({ input: child.stdout }))
    if (resolved.push(line) === killAfter?.[0]) setTimeout(() => child.kill("SIGKILL"), killAfter[1])
  const [code, signal] = await closed
  expect(signal ?? code).toBe(killAfter || job.dieAt ? "SIGKILL" : 0)
  return resolved
}

/** Checks that prompts and replies alternate, and that each reply is whole or aborted. Gives the whole ones' prompts. */
function wholeTurns(messages) {
  expect(messages.map(({ info }) => info.role).join()).toMatch(/^user,assistant(,user,assistant)*$/)
  return messages.flatMap(({ info, parts }, at) => {
    if (info.role === "user") return []
    expect([info.parentID, info.time.completed]).toEqual([messages[at - 1].info.id, expect.any(Number)])
    const states = parts.map((part) => part.state?.status ?? part.text)
    if (!info.error) expect(states).toEqual(["completed", `saw ${at + 1}`])
    else expect([info.error.name, states.includes("running")]).toEqual(["MessageAbortedError", false])
    return info.error ? [] : texts([messages[at - 1]])
  })
}

/** The same for an own loop, whose turn is a prompt, a call and an answer. */
function wholeLoops(messages) {
  const prompts = messages.filter(({ info }) => info.role === "user")
  return prompts.flatMap((prompt) => {
    const replies = messages.filter(({ info }) => info.parentID === prompt.info.id)
    const states = replies.flatMap(({ parts }) => parts.flatMap((part) => part.state?.status ?? part.text ?? []))
    for (const { info } of replies) expect(info.time.completed).toEqual(expect.any(Number))
    const error = replies.at(-1).info.error?.name
    if (!error) expect(states).toEqual(["completed", "done"])
    else expect([error, states.join()]).toEqual(["MessageAbortedError", expect.stringMatching(/^(error|completed)?$/)])
    return error ? [] : texts([prompt])
  })
}

/** An own loop is killed at each point of a turn, and then at random times. */
export async function loopSurvivesKills(place, target, database, ownLoop) {
  const POINTS_IN_A_TURN = 4
  const lives = process.env.STRESS === "long" ? 100 : POINTS_IN_A_TURN + 1
  const resolved = []
  for (let life = 1; life <= lives; life++) {
    const job = { ...target, name: `life ${life}`, turns: 1e6, ownLoop }
    const ending = life <= POINTS_IN_A_TURN ? [{ ...job, dieAt: POINTS_IN_A_TURN + life }] : [job, [2, life % 12]]
    resolved.push(...(await work(place, ...ending)))
  }
  const { sessions } = await place.open({ database })
  await sessions.load("s")
  const whole = wholeLoops(sessions.messages("s"))
  expect(whole.filter((prompt) => resolved.includes(prompt))).toEqual(resolved)
  // Only the last point comes after the answer.
  expect([1, 2, 3, 4].map((life) => whole.includes(`life ${life} 1`))).toEqual([false, false, false, true])
}

/** `target` tells a worker the database, and `database` is the same for this process. Gives a summary. */
export async function survivesKills(place, target, database) {
  const [turns, stride] = process.env.STRESS === "long" ? [2000, 10] : [200, 30]
  let seed = 14
  const random = (below) => 1 + ((seed = (seed * 48_271) % 2_147_483_647) % below)
  const resolved = []
  let lives = 0
  while (resolved.length < turns) {
    const job = { ...target, name: `life ${++lives}`, turns: 1e6 }
    // Every second process is killed at a point that is certain to be inside a turn.
    const ending = lives % 2 ? [{ ...job, dieAt: random(stride * 3) }] : [job, [random(stride), random(12)]]
    resolved.push(...(await work(place, ...ending)))
  }
  const { sessions } = await place.open({ database })
  await sessions.load("s")
  const whole = wholeTurns(sessions.messages("s"))
  expect(whole.filter((prompt) => resolved.includes(prompt))).toEqual(resolved)
  const aborted = sessions.messages("s").length / 2 - whole.length
  expect(aborted).toBeGreaterThanOrEqual(lives / 2)
  return `${lives} kills, ${resolved.length} turns resolved, ${whole.length} whole, ${aborted} aborted`
}

export async function takesTurns(place, target, database) {
  const resolved = await Promise.all(["a", "b"].map((name) => work(place, { ...target, name, turns: 40 })))
  const { sessions } = await place.open({ database })
  await sessions.load("s")
  expect(wholeTurns(sessions.messages("s")).sort()).toEqual(resolved.flat().sort())
  expect(sessions.messages("s")).toHaveLength(160)
}
