// The project's own oxlint rules. .oxlintrc.json says where each applies.
import { layerViolation } from "./layers.mjs"

/**
 * Matches "version 2", "OpenCode 2", "v2" and names such as `toVersion2`. It spares two import paths: the version 1
 * SDK's "/v2", and the bridge's folder, which the command line reports on.
 */
const VERSION_2 = /version[ _-]?2\b|Version2|(?<!integrations\/)opencode[ _-]?2|(?<![/\w])v2\b|[a-z]V2/gi

const onEachImport = (check) => ({
  ImportDeclaration: check,
  ImportExpression: check,
  TSImportType: check,
  ExportNamedDeclaration: check,
  ExportAllDeclaration: check,
})

const layers = {
  create(context) {
    function check({ source }) {
      const message = typeof source?.value === "string" && layerViolation(context.filename, source.value)
      if (message) context.report({ node: source, message })
    }
    return onEachImport(check)
  },
}

/** The extension for pi proves that the public API is enough for a whole agent. */
const publicApiOnly = {
  create(context) {
    function check({ source }) {
      const allowed = /^(\.\/[\w-]+\.ts|node:.+|opencode-plugin-host|@earendil-works\/pi-coding-agent)$/
      if (source && !allowed.test(source.value))
        context.report({ node: source, message: 'Import only from this folder and from "opencode-plugin-host".' })
    }
    return onEachImport(check)
  },
}

const noVersion2 = {
  create: (context) => ({
    Program() {
      for (const match of context.sourceCode.text.matchAll(VERSION_2)) {
        const start = context.sourceCode.getLocFromIndex(match.index)
        const message = "Only the dialects, the formats and the bridge may refer to OpenCode 2."
        context.report({ loc: { start, end: start }, message })
      }
    },
  }),
}

const noHiddenCast = {
  create: (context) => ({
    CallExpression(node) {
      if (node.callee.name === "Object")
        context.report({ node, message: "`Object(x)` is a cast to `any`. Narrow the value, or give it a type." })
    },
    TSAsExpression(node) {
      const goesThroughUnknown = node.expression.typeAnnotation?.type === "TSUnknownKeyword"
      if (node.typeAnnotation.type === "TSNeverKeyword" || goesThroughUnknown)
        context.report({ node, message: "This cast switches the type checker off. Give the value its real type." })
    },
  }),
}

const noPairedDeclaration = {
  create: (context) => ({
    VariableDeclarator(node) {
      const isPaired = node.id.type === "ArrayPattern" && node.init?.type === "ArrayExpression"
      if (isPaired && node.init.elements.every((element) => element?.type !== "SpreadElement"))
        context.report({ node, message: "Declare each variable on its own line." })
    },
  }),
}

export default {
  meta: { name: "project" },
  rules: {
    layers,
    "public-api-only": publicApiOnly,
    "no-version-2": noVersion2,
    "no-hidden-cast": noHiddenCast,
    "no-paired-declaration": noPairedDeclaration,
  },
}
