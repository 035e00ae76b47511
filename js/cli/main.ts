#!/usr/bin/env node
// The entry point of the command line.
import { run } from "./program.ts"

await run(process.argv.slice(2))
