// Runs file commands in real bash. Whatever shows a secret or changes a locked file must have been stopped, and no more.
import { spawnSync } from "node:child_process"
import { existsSync, readdirSync, rmSync } from "node:fs"
import { expect, test } from "vitest"
import { project } from "../support/project.js"

const SECRET = "plum-42"
const LOCKED = "db/locked.sql"
const FILES = {
  ".gitignore": "ignored/\n",
  "web/.env": `key ${SECRET}\n`,
  "web/a.js": "key\n",
  "ignored/prod.env": `key ${SECRET}\n`,
  "src/locked.sql": "key\n",
  [LOCKED]: "key locked\n",
}
const hasRipgrep = spawnSync("rg", ["--version"]).status === 0

/** Each `@` is replaced by each operand in turn. */
const CASES = [
  {
    commands: ["cat @", "sort < @", "sed -i s/key/x/ @", "rm @", 'for f in @; do head "$f"; done'],
    operands: ["web/.env", "web/*", "*/.e*", "db/*.sql", "[a-i]*/*.env"],
  },
  {
    commands: [
      "grep -r key @",
      "grep -r --exclude='*.env' key @",
      "grep -r --include='*.js' --include=.env key @",
      "grep -r --exclude='*.env' --include='p*' key @",
      "grep -r --exclude-dir=web --exclude-dir=ignored key @/.",
      "tar cf - @",
      "tar -cf - --exclude='*.env' @",
      "find @ -type f -name '*.js' -exec cat {} +",
      "find @ -name ignored -prune -o ! -name .env -type f -print | xargs cat",
      "find @ -maxdepth 1 -type f | sort | xargs cat",
      "find @ -name '*.sql' -delete",
      ...(hasRipgrep ? ["rg key @", "rg --hidden key @", "rg -u key @", "rg -g '*.env' key @"] : []),
    ],
    operands: [".", "web", "ignored", "db"],
  },
  {
    commands: ["cp @", "cp -r @", "mv @"],
    operands: ["src/locked.sql db", "src/locked.sql web", "web/a.js db/locked.sql"],
  },
  { commands: ["cp -r @"], operands: ["src/. db", "src db"] },
]

test.runIf(process.platform === "linux")("a command is stopped exactly if it does what the rules deny", async () => {
  const permission = { read: { "*.env": "deny" }, edit: { [LOCKED]: "deny" } }
  const place = project({ "~/.config/opencode/opencode.json": { permission }, ...FILES })
  const host = await place.open()
  const stopped = []
  for (const { commands, operands } of CASES) {
    for (const command of commands.flatMap((each) => operands.map((operand) => each.replace("@", operand)))) {
      const isStopped = host.check("bash", { command }).action === "deny"
      const options = { cwd: place.directory, env: place.env, stdio: ["ignore", "pipe", "ignore"], encoding: "utf8" }
      const isShown = spawnSync("bash", ["--norc", "-c", command], options).stdout.includes(SECRET)
      const isChanged = !existsSync(place.path(LOCKED)) || place.read(LOCKED) !== FILES[LOCKED]
      // To edit a secret in place is to read it, though nothing is shown.
      const isRewritten = command.startsWith("sed") && /\.e/.test(command)
      expect.soft(isStopped, command).toBe(isShown || isChanged || isRewritten)
      if (isStopped) stopped.push(command)
      for (const name of readdirSync(place.directory)) {
        if (name !== ".git") rmSync(place.path(name), { recursive: true })
      }
      place.write(FILES)
    }
  }
  expect(stopped.length).toBeGreaterThan(25)
})
