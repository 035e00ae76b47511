// Compares the file tree that the watcher's events imply with the one on disk.
import { readdirSync } from "node:fs"
import { join, posix, relative, sep } from "node:path"

/** Every file, link and folder below `directory`, apart from git's. */
export function onDisk(directory, inside = "") {
  return readdirSync(join(directory, inside), { withFileTypes: true })
    .filter((entry) => entry.name !== ".git")
    .flatMap((entry) => {
      const path = posix.join(inside, entry.name)
      return entry.isDirectory() ? [path, ...onDisk(directory, path)] : [path]
    })
    .toSorted()
}

/** Listens from now on. `lines` are like "add src/a.js", and `tree()` replays them on `initial`. */
export function record(host, initial = []) {
  const lines = []
  const believed = new Set(initial)
  host.on("file.watcher.updated", ({ properties: { file, event } }) => {
    const path = relative(host.directory, file).replaceAll(sep, "/")
    lines.push(`${event} ${path}`)
    if (event === "unlink") believed.delete(path)
    else believed.add(path)
  })
  return { lines, tree: () => [...believed].toSorted() }
}

/** For a script in a fresh process: the watcher's threads, and the watches of each inotify instance. Linux only. */
export const census = `
  import * as fs from "node:fs"
  const readEach = (folder, file) => fs.readdirSync(folder).map((id) => {
    try { return fs.readFileSync(folder + "/" + id + file, "utf8") } catch { return "" }
  })
  const isInotify = (fd) => { try { return fs.readlinkSync("/proc/self/fd/" + fd).includes("inotify") } catch { return false } }
  const census = () => ({
    threads: readEach("/proc/self/task", "/comm").filter((name) => /^(host-watcher|notify-rs)/.test(name)).length,
    instances: fs.readdirSync("/proc/self/fd").filter(isInotify).length,
    watches: readEach("/proc/self/fdinfo", "").join("").split("inotify wd:").length - 1,
  })
  const until = async (isDone) => { while (!isDone()) await new Promise((resolve) => setTimeout(resolve, 5)) }
`
