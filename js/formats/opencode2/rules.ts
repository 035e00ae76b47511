// Converts permission rules and requests between the two versions.
import { homedir } from "node:os"
import type { PermissionRequest, Rule } from "../../../index.js"
import { EDITING_TOOLS } from "../file-tools.ts"
import { toVersion1, toVersion2 } from "./names.ts"
import type * as V2 from "./types.ts"

type V1Rule = Pick<Rule, "permission" | "pattern" | "action">

/** The spellings that the core expands in a rule. A test checks that the two agree. */
const HOME_PREFIX = /^(~(?=[/\\]|$)|\$HOME|\$\{HOME\})/

export function ruleToV2({ permission, pattern, action }: V1Rule): V2.Rule {
  return { action: toVersion2.name(permission), resource: pattern, effect: action }
}

export function ruleToV1({ action, resource, effect }: V2.Rule): V1Rule {
  return { permission: toVersion1.name(action), pattern: resource, action: effect }
}

/** Also expands the home directory, which OpenCode 2 does for its config files but not for rules from a plugin. */
export function ruleToExpandedV2(rule: V1Rule): V2.Rule {
  return ruleToV2({ ...rule, pattern: rule.pattern.replace(HOME_PREFIX, () => homedir()) })
}

/** Returns OpenCode 2's name for the permission that a version 1 tool needs. */
export function toolToAction(tool: string): string {
  return EDITING_TOOLS.includes(tool) ? "edit" : toVersion2.name(tool)
}

/**
 * Applies a prompt's `tools`, such as `{ bash: false }`, to a session's rules. Switching a tool off adds a rule that
 * denies all of its calls. Switching it on removes such a rule, and no other.
 */
export function applyToolSwitches(rules: V2.Rule[], switches: Record<string, boolean>): V2.Rule[] {
  const tools = Object.keys(switches)
  const switched = tools.map(toolToAction)
  const isReplaced = ({ action, resource, effect }: V2.Rule) =>
    switched.includes(action) && resource === "*" && effect === "deny"
  const denied = new Set(tools.filter((tool) => !switches[tool]).map(toolToAction))
  const denials = Array.from(denied, (action): V2.Rule => ({ action, resource: "*", effect: "deny" }))
  return [...rules.filter((rule) => !isReplaced(rule)), ...denials]
}

export function permissionRequestToV1(request: V2.PermissionRequest): PermissionRequest {
  const { id, sessionID, action, resources, save = [], metadata, source } = request
  return {
    id,
    sessionID,
    permission: toVersion1.name(action),
    patterns: [...resources],
    always: [...save],
    metadata: { ...metadata },
    ...(source && { tool: { messageID: source.messageID, callID: source.id } }),
  }
}

export function permissionRequestToV2(request: PermissionRequest): V2.PermissionRequest {
  const { id, sessionID, permission, patterns, always, metadata, tool } = request
  return {
    id,
    sessionID,
    action: toVersion2.name(permission),
    resources: patterns,
    save: always,
    metadata: { ...metadata },
    ...(tool && { source: { type: "tool", messageID: tool.messageID, id: tool.callID } }),
  }
}
