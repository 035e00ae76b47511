// The state that the parts of a bridge share. Each `connect…` function takes it, and connects some of version 1's hooks
// to OpenCode 2. open.ts creates it.
import type { Hooks, Host } from "../../../index.js"
import type { InternalHook } from "../../hooks/points.ts"
import type { Context } from "./api.ts"
import type { Catalogue } from "./catalogue.ts"
import type { ConfigChange } from "./config-changes.ts"
import type { EventFeed } from "./event-feed.ts"
import type { Interrupts } from "./interrupts.ts"
import type { Notices } from "./notices.ts"
import type { SessionMirror } from "./session-mirror.ts"
import type { OpenCodeSessions } from "./sessions.ts"
import type { ToolNames } from "./tool-names.ts"
import type { Transforms } from "./transforms.ts"

export interface Bridge {
  /** The plugin API that OpenCode 2 gave the bridge. */
  opencode: Context
  /** The host that runs the version 1 plugins. */
  host: Host
  config: ConfigChange
  toolNames: ToolNames
  sessions: OpenCodeSessions
  mirror: SessionMirror
  catalogue: Catalogue
  feed: EventFeed
  transforms: Transforms
  notices: Notices
  interrupts: Interrupts
  /** Whether any version 1 plugin registers this hook. */
  hasHook(hook: keyof Hooks | InternalHook): boolean
}
