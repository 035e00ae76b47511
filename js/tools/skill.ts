// The built-in `skill` tool, which loads one skill's instructions by name.
import type { ToolDefinition } from "../../index.js"
import { hostError, HostError } from "../diagnostics/error.ts"
import type { Policy } from "../native/policy.ts"

const MAX_NAMED = 100

export function skillTool(policy: Policy): ToolDefinition {
  // A call may give the skill's id. The rules must see its name all the same.
  const nameOf = ({ name }: { name: string }): string => policy.skillName(name) ?? name
  return {
    description:
      "Load a skill: instructions, and often scripts and references, for one kind of task. " +
      "Call it when the task fits the description of one of the available skills in the system prompt.",
    args: { name: { type: "string", description: "The skill's name, as the list of available skills gives it" } },
    // Nobody is asked to approve a skill that does not exist.
    permission(args: { name: string }, { agent }) {
      const name = nameOf(args)
      if (!policy.canModelLoadSkill(name))
        throw unknownSkill(
          name,
          policy.skills(agent).map((skill) => skill.name),
        )
      return { permission: "skill", patterns: [name] }
    },
    execute(args: { name: string }) {
      const name = nameOf(args)
      const { output, dir } = policy.loadSkill(name)!
      return { title: `Loaded skill: ${name}`, output, metadata: { name, dir } }
    },
  }
}

function unknownSkill(name: string, visible: string[]): HostError {
  const more = visible.length > MAX_NAMED ? `, and ${visible.length - MAX_NAMED} more` : ""
  const help = `Available skills: ${visible.slice(0, MAX_NAMED).join(", ") || "none"}${more}.`
  return hostError("skill-unknown", `there is no skill "${name}"`, help)
}
