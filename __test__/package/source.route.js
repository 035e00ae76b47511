// Compiles the last commit from scratch, which takes minutes. CARGO_TARGET_DIR shortens a second run.
import { pathToFileURL } from "node:url"
import { expect, test } from "vitest"
import { checkout, consumer, run, withoutRust } from "./consumer.js"

const address = `git+${pathToFileURL(checkout)}#${await run("git", ["rev-parse", "HEAD"], checkout)}`

test("a git address builds from source", { timeout: 3_600_000 }, async () => {
  const user = consumer()
  await user.run("npm", "install", address)
  await user.expectMainJob()
})

test("without Rust, the install says what is missing", async () => {
  await expect(consumer(withoutRust).run("npm", "install", address)).rejects.toThrow("needs Rust and a C compiler")
})
