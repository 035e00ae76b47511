// The project's Markdown pages, each split into its fenced code blocks and its prose.
import { existsSync, readdirSync, readFileSync } from "node:fs"

const FENCED_BLOCK = /^( *)(`{3,}|~{3,})([^\n]*)\n(.*?)^\1\2$/gms

const markdownIn = (folder, options) =>
  readdirSync(folder, options)
    .filter((name) => name.endsWith(".md"))
    .map((name) => `${folder}/${name}`.replaceAll("\\", "/").replace(/^\.\//, ""))

// The examples' folders are not searched, since they may hold installed packages.
const exampleReadmes = readdirSync("examples").map((name) => `examples/${name}/README.md`)

export const pages = [
  ...markdownIn("."),
  ...markdownIn("docs", { recursive: true }),
  ...markdownIn("npm"),
  ...exampleReadmes.filter((path) => existsSync(path)),
].map(readPage)

function readPage(path) {
  const text = readFileSync(path, "utf8").replaceAll("\r\n", "\n")
  const blocks = Array.from(text.matchAll(FENCED_BLOCK), ({ 3: label, 4: code, index }) => ({
    page: path,
    name: `${path}:${text.slice(0, index).split("\n").length}`,
    label: label.trim(),
    code,
  }))
  return { path, blocks, prose: text.replace(FENCED_BLOCK, "") }
}
