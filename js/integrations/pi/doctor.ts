// What `/opencode` shows: each plugin, and every problem with its remedy.
import type { Diagnostic, Host, PluginInfo } from "opencode-plugin-host"

export function describeHost({ plugins, diagnostics }: Host, recentLog: string[]): string {
  const configured = plugins.filter(({ spec }) => spec !== "piInterface")
  const errors = diagnostics.filter(({ severity }) => severity === "error").length
  return [
    ...configured.map(describePlugin),
    ...diagnostics.map((diagnostic) => `${diagnostic.severity}: ${describeDiagnostic(diagnostic)}`),
    ...(recentLog.length > 0 ? [["Recent log:", ...recentLog].join("\n  ")] : []),
    `Plugins: ${configured.length}. Errors: ${errors}. Warnings: ${diagnostics.length - errors}.`,
  ].join("\n\n")
}

export function describeDiagnostic({ code, message, file, line, help }: Diagnostic): string {
  const place = file && `at ${file}${line ? `:${line}` : ""}`
  return [`${message} [${code}]`, place, help].filter(Boolean).join("\n  ")
}

function describePlugin({ spec, version, status, origin, hooks, tools, reason, blocks }: PluginInfo): string {
  const facts = {
    from: origin?.file,
    hooks: hooks.join(", "),
    tools: tools.join(", "),
    reason: reason?.split("\n")[0],
    blocks: blocks?.join(", "),
  }
  const lines = Object.entries(facts).flatMap(([name, value]) => (value ? `${name}: ${value}` : []))
  return [[spec, version, status].filter(Boolean).join("  "), ...lines].join("\n  ")
}
