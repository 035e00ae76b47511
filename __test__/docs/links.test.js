// The links between the Markdown pages, and from them to the code.
import { existsSync } from "node:fs"
import { posix } from "node:path"
import { expect, test } from "vitest"
import { pages } from "../support/markdown.js"

/** The anchors that GitHub gives the page's headings. It numbers a heading that repeats. */
function anchorsOf({ prose }) {
  const anchors = new Set()
  for (const [, heading] of prose.matchAll(/^#+ (.+)$/gm)) {
    const words = heading.replace(/\]\([^)]*\)/g, "").toLowerCase()
    const slug = words.replace(/[^\p{L}\p{N} _-]/gu, "").replaceAll(" ", "-")
    let anchor = slug
    for (let repeat = 1; anchors.has(anchor); repeat++) anchor = `${slug}-${repeat}`
    anchors.add(anchor)
  }
  return anchors
}

/** The page's relative links, with each `file` as a path from the checkout's root. */
function linksOf({ path, prose }) {
  const withoutCode = prose.replace(/(`+).+?\1/g, "")
  return Array.from(withoutCode.matchAll(/\]\(([^)\s]+)|^\[[^\]]+\]: (\S+)/gm), ([, inline, named]) => inline ?? named)
    .filter((target) => !/^[a-z]+:/.test(target))
    .map((target) => {
      const [file, anchor] = target.split("#")
      return { name: `${path}: ${target}`, file: file ? posix.join(posix.dirname(path), file) : path, anchor }
    })
}

test("every relative link leads to a file, and every anchor to a heading", () => {
  const anchors = new Map(pages.map((page) => [page.path, anchorsOf(page)]))
  const resolves = ({ file, anchor }) => (anchor === undefined ? existsSync(file) : anchors.get(file)?.has(anchor))
  const links = pages.flatMap(linksOf)
  expect(links.filter(({ anchor }) => anchor)).not.toEqual([])
  expect(links.filter((link) => !resolves(link)).map(({ name }) => name)).toEqual([])
})

test("the README links to every page of the manual", () => {
  const linked = linksOf(pages.find(({ path }) => path === "README.md")).map(({ file }) => file)
  const manual = pages.map(({ path }) => path).filter((path) => /^(docs|examples)\//.test(path))
  expect(manual.filter((path) => !linked.includes(path))).toEqual([])
})
