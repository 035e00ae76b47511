// Packs a release: a tarball for each binary, and the main package, which holds no binary and depends on them.
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { checkout, run } from "./commands.ts"
import { binaryOf, PLATFORMS } from "./platforms.ts"

interface Manifest {
  name: string
  version: string
  [field: string]: unknown
}

const read = (path: string): string => readFileSync(join(checkout, path), "utf8")

export function pack(binaries: string, destination: string): string[] {
  const platforms = PLATFORMS.filter((platform) => existsSync(join(binaries, binaryOf(platform))))
  if (platforms.length === 0) throw new Error(`${binaries} holds no binary: run \`npm run release -- build\` first`)
  const { scripts: _scripts, devDependencies: _tools, napi: _napi, ...main } = JSON.parse(read("package.json"))
  const { version } = main as Manifest
  const crate = /^version = "(.*)"/m.exec(read("Cargo.toml"))?.[1]
  if (crate !== version) throw new Error(`package.json is at ${version} and Cargo.toml at ${crate}: make them agree`)

  mkdirSync(destination, { recursive: true })
  const manifests = platforms.map((platform): Manifest => ({
    ...JSON.parse(read(`npm/${platform}/package.json`)),
    version,
  }))
  const tarballs = platforms.map((platform, index) =>
    packFolder(manifests[index]!, destination, (folder) => {
      cpSync(join(binaries, binaryOf(platform)), join(folder, binaryOf(platform)))
      cpSync(join(checkout, "npm/README.md"), join(folder, "README.md"))
    }),
  )
  // Added only here, and only for what is packed: an optional dependency that is not published breaks `npm ci`.
  for (const { name } of manifests) main.optionalDependencies = { ...main.optionalDependencies, [name]: version }
  return [...tarballs, packFolder(main, destination, fillMain)]
}

function fillMain(folder: string): void {
  for (const name of ["index.d.ts", "types", "README.md", "CHANGELOG.md"])
    cpSync(join(checkout, name), join(folder, name), { recursive: true })
  run("npx", ["rolldown", "--config", "--logLevel=warn", "--dir", join(folder, "dist")])
}

function packFolder(manifest: Manifest, destination: string, fill: (folder: string) => void): string {
  const folder = mkdtempSync(join(tmpdir(), "plugin-host-pack-"))
  try {
    writeFileSync(join(folder, "package.json"), `${JSON.stringify({ ...manifest, ...repository() }, null, 2)}\n`)
    cpSync(join(checkout, "LICENSE"), join(folder, "LICENSE"))
    fill(folder)
    return join(destination, run("npm", ["pack", "--loglevel=error", "--pack-destination", destination], folder))
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}

/** npm accepts provenance only from the repository that the package names. */
function repository(): object | undefined {
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: name } = process.env
  return server && name ? { repository: { type: "git", url: `git+${server}/${name}.git` } } : undefined
}
