import { expect, test } from "vitest"
import { createId } from "../../js/formats/id.ts"

test("ids have OpenCode's form, and sort in the order of their creation", () => {
  const ids = Array.from({ length: 10_000 }, () => createId("msg"))
  expect(ids[0]).toMatch(/^msg_[\da-f]{12}[\da-z]{14}$/)
  expect([...new Set(ids)].sort()).toEqual(ids)
})
