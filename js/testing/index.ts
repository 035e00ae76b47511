// A real host around one plugin, for that plugin's tests. Nothing here knows a test runner.
import { statSync } from "node:fs"
import { resolve } from "node:path"
import { fileURLToPath, pathToFileURL } from "node:url"
import type { PluginInput } from "@opencode-ai/plugin"
import type { Diagnostic, Host, HostOptions, PermissionRequest, Plugin, Reply } from "../../index.js"
import type * as Kit from "../../types/testing.js"
import { adoptPlugin, optionsToLoad, withOptions } from "../dialects/index.ts"
import { inspectionOf } from "../dialects/inspection.ts"
import { currentGeneration, openHost } from "../host/open.ts"
import { withMembers } from "../lib/spy.ts"
import { Builders, mergeOverrides } from "./builders.ts"
import { ClientRecord } from "./client.ts"
import { isDifference, isHandlerFailure, createFailureCheck, requireLoaded, printWarning } from "./failures.ts"
import { withFreshModules } from "./fresh.ts"
import { runWithHome, enterHome, makeNewestHome } from "./home.ts"
import { TemporaryProject } from "./project.ts"
import { recordedShell } from "./shell.ts"
import { playTurn } from "./turn.ts"
import { opencodeOf, requireVersion } from "./version.ts"

export { databaseContract } from "./contract/index.ts"

type Subject = Parameters<typeof Kit.createTestHost>[0]

export async function createTestHost(plugin: Subject, options: Kit.TestOptions = {}): Promise<Kit.TestHost> {
  const { departures = "warn", version } = options
  if (!["warn", "fail", "ignore"].includes(departures))
    throw new TypeError('`departures` must be "warn", "fail" or "ignore"')
  const opencode = opencodeOf(version)
  const path = pathOf(plugin)
  const isLaterVersion = opencode.version > 1
  // A later version takes a single file only from a plugin folder, so where the test keeps it is no fault.
  const ignoresPlace = isLaterVersion && path !== undefined && statSync(path, { throwIfNoEntry: false })?.isFile()
  const isReported = (each: Diagnostic): boolean =>
    departures !== "ignore" && isDifference(each) && !(ignoresPlace && each.stage === "resolve")
  const project = new TemporaryProject()
  const leaveHome = enterHome(project.home)
  const build = new Builders(project.directory)
  const client = new ClientRecord()
  const commands: string[] = []
  const permissionRequests: PermissionRequest[] = []
  const { sessionID } = build
  let host: Host | undefined

  async function close(): Promise<void> {
    try {
      await host?.close()
    } finally {
      leaveHome()
      await project.remove()
    }
  }

  const hostOptions: HostOptions = {
    directory: project.directory,
    env: { ...project.env, ...options.env },
    offline: true,
    mcp: false,
    watch: false,
    tools: options.tools,
    timeouts: options.timeouts,
    // `fire` needs the audit too.
    audit: departures !== "ignore" || isLaterVersion,
    onLog: departures === "warn" ? (entry) => printWarning(entry, isReported) : () => {},
    backend: { sessions: build.sessions(() => host), ...options.backend },
    onPermission: (request) => reply(options.permissions, request, permissionRequests.push(request) - 1),
  }
  const context = (input: PluginInput): PluginInput =>
    withMembers(input, { $: recordedShell(input.$, options.shell, commands), client: client.watch(input.client) })

  function open(): Promise<Host> {
    project.start(options)
    if (path === undefined) {
      // A plugin without that half still loads, so that the error can name the version.
      const half = [opencode.halfOf?.(plugin), plugin].find((each) => adoptPlugin(each))
      return openHost({ ...hostOptions, plugins: [toOwnPlugin(half, options.options)] }, context)
    }
    const foreign = optionsToLoad(path)
    if (foreign) return openHost({ ...hostOptions, ...foreign }, context)
    project.list(opencode.toConfig(pathToFileURL(path).href, options.options))
    return withFreshModules(path, () => {
      makeNewestHome(project.home)
      return openHost(hostOptions, context)
    })
  }

  let raiseDeparture = (): void => {}
  try {
    host = await runWithHome(project.home, open)
    requireLoaded(host)
    requireVersion(host, version)
    if (departures === "fail") raiseDeparture = createFailureCheck(host, isReported)
    raiseDeparture()
  } catch (error) {
    await close()
    throw error
  }

  const opened = host
  const raiseHandlerFailure = createFailureCheck(opened, isHandlerFailure)
  /** Everything that runs plugin code goes through here. */
  async function drive<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = await runWithHome(project.home, work)
    raiseDeparture()
    return result
  }
  const settled = () => opened.settled().then(raiseHandlerFailure)
  const inspection = () => inspectionOf(currentGeneration(opened).instances)
  return {
    host,
    directory: project.directory,
    home: project.home,
    sessionID,
    logs: client.logs,
    toasts: client.toasts,
    clientCalls: client.calls,
    commands,
    permissionRequests,
    event: build.event,
    input: build.input,
    output: build.output,
    get departures() {
      return opened.diagnostics.filter(isReported)
    },
    emit: (type, properties) =>
      drive(async () => {
        // The host translates OpenCode 1's events for every dialect. Any other type is the dialect's own.
        const own = build.hasSample(type) ? undefined : inspection()
        if (own) await own.emit(type, { sessionID, ...properties })
        else opened.emit(build.event(type, properties))
        return settled()
      }),
    fire: (hook, overrides) =>
      drive(async () => {
        const own = inspection()
        if (!own) throw new TypeError("A version 1 hook is run by `trigger`. For `fire`, set `version` to 2.")
        return own.fire(hook, sessionID, (sample) => mergeOverrides(sample, overrides))
      }),
    trigger: (hook, input, output) =>
      drive(() => opened.trigger(hook, build.input(hook, input), build.output(hook, output))),
    callTool: (id, args = {}, call) => drive(() => opened.callTool(id, args, { sessionID, ...call })),
    turn: (prompt, steps = [], { agent } = {}) =>
      drive(async () => {
        const played = await playTurn(opened, { sessionID, prompt, agent }, steps)
        await settled()
        return played
      }),
    settled: () => drive(settled),
    write: (files) => project.write(files),
    read: (path) => project.read(path),
    close: () => drive(close),
    [Symbol.asyncDispose]: () => drive(close),
  }
}

function pathOf(plugin: Subject): string | undefined {
  if (typeof plugin !== "string" && !(plugin instanceof URL)) return undefined
  return String(plugin).startsWith("file:") ? fileURLToPath(plugin) : resolve(String(plugin))
}

function toOwnPlugin(plugin: unknown, options: Kit.TestOptions["options"]): Plugin {
  if (!adoptPlugin(plugin)) {
    throw new TypeError(
      "createTestHost needs a plugin: its function, an object with `server`, `setup` or `effect`, or its path",
    )
  }
  return withOptions(plugin, options)
}

function reply(
  script: Kit.TestOptions["permissions"],
  request: PermissionRequest,
  turn: number,
): Reply | Promise<Reply> {
  if (typeof script === "function") return script(request)
  return (Array.isArray(script) ? script[turn] : script) ?? "reject"
}
