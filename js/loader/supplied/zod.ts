// The SDK's zod, for plugins that have no copy in reach.
export * from "zod"
export { default } from "zod"
