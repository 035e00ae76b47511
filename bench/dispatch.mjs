// One hook among 50 plugins, with deadlines on, beside tapable and OpenCode's loop.
import { createHost } from "opencode-plugin-host"
import { AsyncSeriesHook } from "tapable"
import { figure, layOut, race, row, times } from "./measure.mjs"

const HOOK = "tool.execute.before"
const BATCH = 5_000

async function openCodeLoop(plugins, name, input, output) {
  for (const hooks of plugins) {
    const hook = hooks[name]
    if (hook) await hook(input, output)
  }
  return output
}

async function openCodeLoopWithDeadline(plugins, name, input, output) {
  for (const hooks of plugins) {
    const hook = hooks[name]
    if (!hook) continue
    let timer
    await Promise.race([hook(input, output), new Promise((_, reject) => (timer = setTimeout(reject, 30_000)))])
    clearTimeout(timer)
  }
  return output
}

for (const subscribers of [5, 50, 0]) {
  // Each plugin has code and a shape of its own, as real ones do, so that no loop can inline them all as one.
  const plugins = times(50, (index) => ({
    [`own.${index}`]: index,
    [index < subscribers ? HOOK : "shell.env"]: new Function(
      `return async (input, output) => { output.seen = ${index} }`,
    )(),
  }))
  const host = await createHost({
    ...layOut({}),
    watch: false,
    timeouts: { hook: 30_000 },
    plugins: plugins.map((hooks) => async () => hooks),
  })
  const tapable = new AsyncSeriesHook(["input", "output"])
  for (const hooks of plugins.filter((each) => each[HOOK])) tapable.tapPromise("plugin", hooks[HOOK])

  const input = { tool: "read" }
  const small = { seen: 0, args: "" }
  const large = { seen: 0, args: "x".repeat(1 << 20) }
  const repeated = (dispatch) => async () => {
    for (let count = 0; count < BATCH; count++) await dispatch()
  }
  const result = await race({
    host: repeated(() => host.trigger(HOOK, input, small)),
    large: repeated(() => host.trigger(HOOK, input, large)),
    tapable: repeated(() => tapable.promise(input, small)),
    loop: repeated(() => openCodeLoop(plugins, HOOK, input, small)),
    raced: repeated(() => openCodeLoopWithDeadline(plugins, HOOK, input, small)),
  })
  row(
    `dispatch to ${subscribers} of 50`,
    `${figure((result.host / BATCH) * 1000)} µs`,
    `${figure(result.host / result.tapable)}x tapable's time`,
    `${figure(result.loop / result.host)}x as fast as OpenCode's loop`,
    `${figure(result.raced / result.host)}x with Promise.race`,
    `1 MB payload ${figure(result.large / result.host)}x`,
  )
  await host.close()
}
