// Formats the output of `/opencode`: each plugin, and each diagnostic with its help text.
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
  const location = file && `at ${file}${line ? `:${line}` : ""}`
  return [`${message} [${code}]`, location, help].filter(Boolean).join("\n  ")
}

function describePlugin({ spec, version, status, origin, hooks, tools, reason, blocks }: PluginInfo): string {
  const fields = {
    from: origin?.file,
    hooks: hooks.join(", "),
    tools: tools.join(", "),
    reason: reason?.split("\n")[0],
    blocks: blocks?.join(", "),
  }
  const lines = Object.entries(fields).flatMap(([name, value]) => (value ? `${name}: ${value}` : []))
  return [[spec, version, status].filter(Boolean).join("  "), ...lines].join("\n  ")
}
