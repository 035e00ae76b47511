import { standardTools } from "opencode-plugin-host/tools"
import { project } from "../support/project.js"

/** A host with the standard tools, in a project of these files. Calls are made in the session "s". */
export async function withTools(files, options) {
  const place = project(files)
  const host = await place.open({ tools: standardTools(), ...options })
  const call = (tool, args, context) => host.callTool(tool, args, { sessionID: "s", ...context })
  return { ...place, host, call }
}
