// A user's project outside the checkout, holding the agent and the plugin of fixtures/package.
import { execFile } from "node:child_process"
import { cpSync, existsSync } from "node:fs"
import { delimiter, join } from "node:path"
import { promisify } from "node:util"
import { expect, onTestFinished } from "vitest"
import { runtimes } from "../../runtimes/index.mjs"
import { checkout, tempProject } from "../support/temp-project.js"

export { checkout }

/** The variables of a user's shell: without what `npm run` added to ours. */
export const shellEnv = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_|INIT_CWD|NODE_ENV|VITEST)/.test(name))),
  PATH: pathWithout((folder) => folder.includes("node_modules/.bin")),
}

export const withoutRust = {
  PATH: pathWithout((folder) => folder.includes("node_modules/.bin") || existsSync(join(folder, "cargo"))),
}

function pathWithout(isUnwanted) {
  const folders = process.env.PATH.split(delimiter)
  return folders.filter((folder) => !isUnwanted(folder)).join(delimiter)
}

export async function run(program, args, cwd, env) {
  try {
    const options = { cwd, env: { ...shellEnv, ...env }, maxBuffer: Infinity }
    return (await promisify(execFile)(program, args, options)).stdout.trim()
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`, { cause: error })
  }
}

export function consumer(env = {}) {
  const { directory, path, write, remove } = tempProject({}, { git: false })
  onTestFinished(remove)
  cpSync(join(checkout, "__test__/fixtures/package"), directory, { recursive: true })
  const user = {
    path,
    run: (program, ...args) => run(program, args, directory, env),
    write,
    async expectMainJob() {
      for (const [name, binary] of Object.entries(runtimes)) {
        expect(await user.run(binary, "agent.mjs"), name).toBe("1 loaded")
        expect(await user.run(binary, "isolated-agent.mjs"), name).toBe("1 loaded in a child")
      }
    },
  }
  user.write({ "package.json": { private: true, type: "module" } })
  return user
}
