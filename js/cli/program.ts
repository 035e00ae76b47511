// The command line: its commands, their flags and their help.
import { Argument, Command, CommanderError, Help, InvalidArgumentError, Option } from "commander"
import { version } from "../../package.json"
import { exitCodes, type Flags, type Invocation, listKinds, sessionActions } from "./invocation.ts"

const runsPlugins = "This runs the project's plugins and tool files, with your rights."

const epilogue = `
Results go to stdout. Progress, and whatever plugins print, goes to stderr.
Exit codes: 0 success, 1 something failed, 2 wrong usage, 130 interrupted.
NO_COLOR turns colour off.`

export async function run(args: string[]): Promise<void> {
  let invocation: Invocation | undefined
  try {
    createProgram((read) => (invocation = read)).parse(args, { from: "user" })
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error
    process.exitCode = error.exitCode === 0 ? exitCodes.ok : exitCodes.usage
  }
  // Help and wrong usage need no host.
  if (invocation) await (await import("./execute.ts")).execute(invocation)
}

function createProgram(onRead: (invocation: Invocation) => void): Command {
  const program = new Command("opencode-plugin-host")
    .description("Check, inspect and serve a project's OpenCode plugins, tools and skills.")
    .version(version)
    .option("-C, --directory <path>", "the project's folder (default: the current one)")
    .option("--json", "print JSON")
    .configureHelp({
      showGlobalOptions: true,
      // One long term would leave the list of commands no room for their summaries.
      subcommandTerm: (each) => new Help().subcommandTerm(each).replace(/\[(action|input|properties)\].*/, "..."),
    })
    .showHelpAfterError("Run with --help for usage.")
    .addHelpText("after", epilogue)
    .exitOverride()

  function command(name: Invocation["command"], summary: string, description: string): Command {
    return program
      .command(name)
      .summary(summary)
      .description(description)
      .action(function () {
        onRead({ command: name, operands: this.processedArgs, flags: this.optsWithGlobals<Flags>() })
      })
  }

  function commandWithHost(name: Invocation["command"], summary: string, description: string): Command {
    return command(name, summary, `${description}\n\n${runsPlugins}`)
      .option("--offline", "install nothing")
      .option("--disable <name>", "leave this plugin out (may be repeated)", collect)
      .option("--claude-code", "also run Claude Code's settings and plugins")
      .option("--claude-plugin <path>", "the same, with this plugin folder (may be repeated)", collect)
      .option("--no-required", "block no call for a plugin that fails to load")
      .option("--timings", "end with the time that each plugin took, slowest first")
  }

  const agent = ["--agent <name>", "use this agent's rules (default: the default agent's)"] as const

  commandWithHost(
    "doctor",
    "run the project's plugins, and report on each",
    "Show each plugin in load order, then every problem with its remedy. Fails if anything failed.",
  ).option("--no-run", "check config, paths and skills only: run and install nothing")

  command(
    "check",
    "say whether OpenCode 1 and 2 load a plugin",
    "Judge a plugin as it would be published. Fails if a version of OpenCode that it is written for would not load it.\n\n" +
      "This installs the plugin's dependencies and runs it, with your rights, in a project and a home of its own.",
  )
    .argument("[path]", "a package's folder, or one file", ".")
    .option("--options <json>", "the plugin's options", parseObject)
    .option("--strict", "fail on any other problem too")

  commandWithHost("list", "list what the project offers", "List what the project offers to an agent.")
    .addArgument(new Argument("[kind]", "only these").choices(listKinds))
    .option("--agent <name>", "only the tools and skills that this agent may see")

  commandWithHost(
    "why",
    "show which file sets a key, or which rule decides",
    "Given a config key, show which file sets it. Given a permission and a pattern, show which rule decides.",
  )
    .argument("<name>", "a dotted config key, or a permission")
    .argument("[pattern]", "what the permission is for, such as a command or a path")
    .option(...agent)
    .addHelpText(
      "after",
      '\nExamples:\n  opencode-plugin-host why agent.plan\n  opencode-plugin-host why bash "git push"',
    )

  commandWithHost("call", "call a tool", "Call a tool, with hooks and permissions applied, and print its output.")
    .argument("<tool>", "the tool's name")
    .argument("[json]", "its arguments, as a JSON object", parseObject)
    .option(...agent)
    .option("-y, --yes", 'approve where a rule says "ask"')

  commandWithHost(
    "trigger",
    "fire a hook, and show what it changes",
    "Fire a hook, and show what each plugin changes. What is left out gets a plausible value.",
  )
    .argument("<hook>", "the hook's name")
    .argument("[input]", "its first argument, as a JSON object", parseObject)
    .argument("[output]", "its second argument, as a JSON object", parseObject)
    .addHelpText(
      "after",
      `\nExample:\n  opencode-plugin-host trigger tool.execute.before '{"tool":"bash"}' '{"args":{"command":"ls"}}'`,
    )

  commandWithHost(
    "emit",
    "emit an event, and show what follows",
    "Emit an event, and show what each plugin does. What is left out gets a plausible value.",
  )
    .argument("<event>", "the event's type, such as session.idle")
    .argument("[properties]", "its properties, as a JSON object", parseObject)

  command(
    "install",
    "install the plugins and their dependencies",
    "Install the packages that the config needs. This runs no plugin code and no install scripts.",
  ).option("--update", "ask again for tags, ranges and addresses")

  commandWithHost(
    "watch",
    "print events and reloads as they happen",
    "Print events, logs and reloads until interrupted.",
  )

  commandWithHost(
    "mcp",
    "serve the tools and skills to an MCP client",
    "Serve the tools and skills over stdio, with hooks and permissions applied. Edits to them take effect at once.",
  ).option(...agent)

  command(
    "sessions",
    "list, show, export or remove stored sessions",
    'Look into the file of the `database` option. `approvals` lists its "always" answers, and `revoke` removes them. `move` gives one scope\'s data to another.',
  )
    .argument("<file>", "the SQLite file")
    .addArgument(new Argument("[action]", "what to do").choices(sessionActions).default("list"))
    .argument(
      "[names...]",
      "the ids of sessions; for move, two scopes; for revoke, permissions (default: all, except for show and remove)",
    )
    .option("--scope <name>", "only this scope, as the list names it")
    .addOption(new Option("--project <name>", "the same as --scope").conflicts("scope"))

  return program
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value]
}

function parseObject(text: string): object {
  const remedy = `Write an object in quotes, such as '{"name": "value"}'.`
  let value: unknown
  try {
    value = JSON.parse(text)
  } catch (error) {
    throw new InvalidArgumentError(`${(error as Error).message}. ${remedy}`)
  }
  if (typeof value !== "object" || !value || Array.isArray(value)) throw new InvalidArgumentError(remedy)
  return value
}
