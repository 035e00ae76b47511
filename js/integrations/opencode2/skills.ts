// Registers the skills that plugins contribute, and those in the folders that `config` hooks add.
import { skillsWithContent } from "../../commands/index.ts"
import { currentGeneration } from "../../host/open.ts"
import type { Bridge } from "./bridge.ts"
import { isChanged } from "./config-changes.ts"

export async function connectSkills({ host, config, transforms }: Bridge): Promise<void> {
  const { policy, contributions } = currentGeneration(host)
  if (!isChanged(config, "skills") && Object.keys(contributions.skills).length === 0) return
  const skills = skillsWithContent(policy)
  await transforms.add("skill", (editor) => {
    const registered = new Set(editor.list().map(({ path }) => path))
    for (const { name, description, location: path, content } of skills) {
      const isListed = description && contributions.skills[name]?.autoinvoke !== false
      if (!registered.has(path)) editor.add({ id: name, name, path, content, ...(isListed && { description }) })
    }
  })
}
