// Names the connections of the built-in databases, which have the optional operations that moving a scope needs.
import type { Connection } from "../../index.js"

export type FullConnection = Connection & Required<Pick<Connection, "take" | "scopes" | "spaces">>
