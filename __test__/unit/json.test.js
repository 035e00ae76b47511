import { expect, test } from "vitest"
import { lenientJson } from "../../js/lib/json.ts"

test("a cycle is marked, and an object that only appears twice is written twice", () => {
  const shared = { a: 1 }
  const data = { first: shared, second: shared }
  data.self = data
  expect(JSON.parse(lenientJson(data))).toEqual({ first: { a: 1 }, second: { a: 1 }, self: "[circular]" })
})

test("a big integer becomes its digits", () => {
  expect(lenientJson([2n ** 64n])).toBe('["18446744073709551616"]')
})
