// OpenCode 2 validates what it is given against schemas, which accept only JSON values.
import { lenientJson } from "../../lib/json.ts"

/** Copies `data` without what JSON cannot hold, such as `undefined` fields and functions. */
export function asJson<Data>(data: Data): Data {
  return JSON.parse(lenientJson(data)) as Data
}
