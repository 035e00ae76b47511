/** The child's built files by name, which rolldown.config.ts supplies. */
declare module "embedded:child" {
  const sources: Record<string, string>
  export default sources
}
