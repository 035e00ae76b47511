import { expect, test } from "vitest"
import { dataUrlToBase64 } from "../../js/lib/data-url.ts"

test.each([
  ["base64 is kept", "data:image/png;base64,AAEC", "AAEC"],
  ["text is encoded as UTF-8", "data:text/plain,é", "w6k="],
  ["an escape is one byte, even outside any character", "data:,%ff%00", "/wA="],
  ["a lone percent sign is text", "data:,5%", "NSU="],
  ["another kind of URL has no bytes", "file:///a.png", undefined],
])("%s", (_, url, expected) => {
  expect(dataUrlToBase64(url)).toBe(expected)
})
