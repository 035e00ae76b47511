// A version 2 plugin with one tool, which lists everything that is registered, in OpenCode 2 and in the host alike.
const DOMAINS = ["tool", "agent", "command", "skill", "mcp"]

export default {
  id: "probe",
  async setup(context) {
    async function namesIn(domain) {
      const listed = await context[domain].list()
      return [domain, (listed.data ?? listed).map(({ id, name }) => id ?? name).sort()]
    }
    const execute = async () => ({ content: "" })
    // From the last hook, since a plugin before it may rewrite any result.
    await context.tool.hook("execute.after", async (call) => {
      if (call.tool !== "probe") return
      call.result.content = JSON.stringify(Object.fromEntries(await Promise.all(DOMAINS.map(namesIn))))
    })
    const probe = {
      name: "probe",
      description: "Lists",
      input: { type: "object" },
      options: { codemode: false },
      execute,
    }
    await context.tool.transform((tools) => tools.add(probe))
  },
}

/** From two of the tool's answers, without a plugin and with it. */
export function added(before, after) {
  return Object.fromEntries(DOMAINS.map((each) => [each, after[each].filter((name) => !before[each].includes(name))]))
}
