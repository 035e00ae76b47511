// The commands that OpenCode has built in, in our own words. A configured command of the same name replaces one.
import type { Config } from "../../index.js"

export const BUILT_IN_COMMANDS: NonNullable<Config["command"]> = {
  init: {
    description: "write or update AGENTS.md",
    template: `Study this project and write an AGENTS.md at its root, for agents that will work here. Give the commands \
that build, lint and test it, how to run one test, and the conventions that the code does not make obvious. If the file \
exists, improve it and keep what is still true. Keep it short.

$ARGUMENTS`,
  },
  review: {
    description: "review a commit, branch or pull request, or else the uncommitted changes",
    subtask: true,
    template: `Review the changes named at the end: a commit, a branch or a pull request. If none is named, review the \
uncommitted changes. Read the code around each change. Report bugs first, each with its file, line and the input that \
shows it, and then what does not fit the project. Change nothing.

$ARGUMENTS`,
  },
}
