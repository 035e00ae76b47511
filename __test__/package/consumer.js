// A user's project outside the checkout, holding the agent and the plugin of fixtures/package.
import { execFile } from "node:child_process"
import { cpSync, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { delimiter, dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import { expect, onTestFinished } from "vitest"
import { runtimes } from "../../runtimes/index.mjs"

export const checkout = fileURLToPath(new URL("../..", import.meta.url))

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
  const directory = realpathSync(mkdtempSync(join(tmpdir(), "plugin-host-consumer-")))
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }))
  cpSync(join(checkout, "__test__/fixtures/package"), directory, { recursive: true })
  const user = {
    path: (name) => join(directory, name),
    run: (program, ...args) => run(program, args, directory, env),
    write(files) {
      for (const [name, content] of Object.entries(files)) {
        mkdirSync(dirname(user.path(name)), { recursive: true })
        writeFileSync(user.path(name), typeof content === "string" ? content : JSON.stringify(content))
      }
    },
    async expectMainJob() {
      for (const [name, binary] of Object.entries(runtimes))
        expect(await user.run(binary, "agent.mjs"), name).toBe("1 loaded")
    },
  }
  user.write({ "package.json": { private: true, type: "module" } })
  return user
}
