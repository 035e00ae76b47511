#!/usr/bin/env node
// The command's entry. It runs twice: once to read the command line, and again as the child that does the work.
import { childFlag } from "./protocol.ts"

if (process.argv[2] === childFlag && process.send) {
  await (await import("./child.ts")).serve()
} else {
  await (await import("./program.ts")).run(process.argv.slice(2))
}
