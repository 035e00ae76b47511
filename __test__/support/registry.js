// A real npm registry on loopback, behind a proxy that records each request and can be told to misbehave.
import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs"
import { createServer, request as forward } from "node:http"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { nodes } from "../../runtimes/index.mjs"
import { removeFolder, tempFolder } from "./temp-project.js"

const verdaccio = fileURLToPath(new URL("../../node_modules/verdaccio/bin/verdaccio", import.meta.url))

/** Packages under `@team` need the token. With `uplink`, what is not ours comes from the registry that npm is set to. */
export async function startRegistry({ uplink = false } = {}) {
  const root = tempFolder()
  const socket = join(root, "socket")
  const config = {
    storage: "storage",
    max_body_size: "200mb",
    web: { enable: false },
    auth: { htpasswd: { file: "users" } },
    uplinks: uplink ? { npm: { url: execFileSync("npm", ["config", "get", "registry"]).toString().trim() } } : {},
    packages: {
      "@team/*": { access: "$authenticated", publish: "$authenticated" },
      "opencode-plugin-host*": { access: "$all", publish: "$authenticated" },
      "@opencode-plugin-host/*": { access: "$all", publish: "$authenticated" },
      "**": { access: "$all", publish: "$authenticated", ...(uplink && { proxy: "npm" }) },
    },
    log: { type: "stdout", level: "fatal" },
  }
  writeFileSync(join(root, "config.yaml"), JSON.stringify(config))
  const server = spawn(
    Object.values(nodes)[0],
    [verdaccio, "--config", join(root, "config.yaml"), "--listen", `unix:${socket}`],
    { stdio: "ignore" },
  )

  const proxy = createServer((request, response) => {
    registry.requests.push(request.url)
    if (registry.fault?.(request, response)) return
    const { url: path, method, headers } = request
    const upstream = forward({ socketPath: socket, path, method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    )
    request.pipe(upstream.on("error", () => response.writeHead(503).end()))
  })
  await once(proxy.listen(0, "127.0.0.1"), "listening")
  const url = `http://127.0.0.1:${proxy.address().port}/`
  const put = (path, body, headers) =>
    fetch(url + path, {
      method: "PUT",
      body: JSON.stringify(body),
      headers: { "content-type": "application/json", ...headers },
    })

  const registry = {
    url,
    requests: [],
    /** Set it to a function that answers a request itself and returns true. */
    fault: undefined,
    pack(manifest, files) {
      const folder = mkdtempSync(join(root, "pack-"))
      mkdirSync(join(folder, "package"))
      for (const [name, text] of Object.entries({ ...files, "package.json": JSON.stringify(manifest) }))
        writeFileSync(join(folder, "package", name), text)
      execFileSync("tar", ["-czf", "package.tgz", "package"], { cwd: folder })
      return join(folder, "package.tgz")
    },
    async publish(manifest, files, tarball = registry.pack(manifest, files)) {
      const { name, version } = manifest
      const data = readFileSync(tarball)
      const file = `${name.split("/").at(-1)}-${version}.tgz`
      const body = {
        name,
        "dist-tags": { latest: version },
        versions: { [version]: { ...manifest, dist: { tarball: `${url}${name}/-/${file}` } } },
        _attachments: { [file]: { data: data.toString("base64"), length: data.length } },
      }
      const response = await put(name.replace("/", "%2f"), body, { authorization: `Bearer ${registry.token}` })
      if (!response.ok) throw new Error(`cannot publish ${name}: ${await response.text()}`)
    },
    async stop() {
      proxy.closeAllConnections()
      proxy.close()
      if (server.kill()) await once(server, "exit")
      removeFolder(root)
    },
  }
  while (!(await fetch(`${url}-/ping`)).ok) {
    if (server.exitCode !== null) throw new Error("verdaccio did not start")
    await new Promise((resolve) => setTimeout(resolve, 100))
  }
  registry.token = (
    await (await put("-/user/org.couchdb.user:test", { name: "test", password: "test-password" })).json()
  ).token
  return registry
}
