// What loading needs from a runtime. Bun and Node each have one implementation.

export type Exports = Record<string, unknown>

/** Lines and columns count from 1. */
export interface Position {
  file: string
  line?: number
  column?: number
}

export interface Runtime {
  /**
   * Makes each path, and everything under it, be evaluated again at its next import. Also clears cached file lookups.
   */
  invalidate(paths: string[], cacheDir?: string): void
  import(file: string): Promise<Exports>
  /** Where a stack frame is in the source as written, if it is in plugin code. Its `file` may be a URL. */
  trace(frame: Position): Position | undefined
}
