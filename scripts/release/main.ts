// `npm run release`: builds and packs a release. The workflow runs the same steps, each on its own machine.
import { rmSync } from "node:fs"
import { join, resolve } from "node:path"
import { Command } from "commander"
import { build, buildablePlatforms } from "./build.ts"
import { checkout } from "./commands.ts"
import { pack } from "./pack.ts"
import { platformNamed } from "./platforms.ts"
import { verify } from "./verify.ts"

const RELEASE = join(checkout, "target/npm")

function buildEach(names: string[]): void {
  for (const platform of names.length > 0 ? names.map(platformNamed) : buildablePlatforms()) build(platform, RELEASE)
}

const program = new Command("npm run release --")
  .description("Builds and packs a release into target/npm.")
  .argument("[platforms...]", "default: those that this machine can build")
  .action((names: string[]) => {
    names.forEach(platformNamed)
    rmSync(RELEASE, { recursive: true, force: true })
    buildEach(names)
    console.log(pack(RELEASE, RELEASE).join("\n"))
  })

program.command("build").description("only build").argument("[platforms...]").action(buildEach)

program
  .command("pack")
  .description("only pack the binaries that are there")
  .argument("[binaries]", "their folder", RELEASE)
  .argument("[destination]", "the folder for the tarballs", RELEASE)
  .action((from: string, to: string) => console.log(pack(resolve(from), resolve(to)).join("\n")))

program
  .command("verify")
  .description("install the tarballs elsewhere and run them, with the `node` and `bun` on the path")
  .argument("<platform>", "this machine's")
  .action((name: string) => verify(platformNamed(name), RELEASE))

try {
  program.parse()
} catch (error) {
  program.error(`error: ${(error as Error).message}`)
}
