// Creates the real SDK client, with a `fetch` that stays in the process.
import { createOpencodeClient, type OpencodeClient } from "@opencode-ai/sdk/client"
import { unlessAborted } from "../lib/abort.ts"
import { type Connection, IN_PROCESS } from "./connection.ts"

interface StreamOptions {
  url: string
  signal?: AbortSignal
  onSseEvent?(event: { data: unknown }): void
}

/** The SDK's private `_client`, which plugins reach into. */
interface Transport {
  getConfig(): object
  get: { sse(options: StreamOptions): Promise<{ stream: AsyncGenerator<unknown> }> }
}

export function createSdkClient({ directory, answer, origin }: Connection): OpencodeClient {
  async function fetch(input: Request | URL | string, init?: RequestInit): Promise<Response> {
    const request =
      input instanceof Request ? new Request(input, init) : new Request(new URL(input, IN_PROCESS).href, init)
    request.signal.throwIfAborted()
    return unlessAborted(request.signal, answer(request))
  }

  const client = createOpencodeClient({ baseUrl: IN_PROCESS, directory, fetch })
  const transport: Transport = Reflect.get(client, "_client")

  // A plugin that reads `baseUrl` intends to send its own HTTP requests, so it gets the address of a real listener.
  const { getConfig } = transport
  transport.getConfig = () => ({
    ...getConfig(),
    get baseUrl() {
      return origin()
    },
  })

  // The SDK opens event streams with the global `fetch`, and ignores the `fetch` that it was given.
  transport.get.sse = async (options) => ({
    stream: readEvents(await answer(new Request(IN_PROCESS + options.url)), options),
  })
  return client
}

/** In the process, each chunk of the stream is exactly one event. */
async function* readEvents(response: Response, { signal, onSseEvent }: StreamOptions): AsyncGenerator<unknown> {
  const reader = response.body!.getReader()
  const stop = (): void => void reader.cancel()
  const decoder = new TextDecoder()
  signal?.addEventListener("abort", stop)
  try {
    if (signal?.aborted) return
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const data: unknown = JSON.parse(decoder.decode(chunk.value).slice("data: ".length))
      onSseEvent?.({ data })
      yield data
    }
  } finally {
    signal?.removeEventListener("abort", stop)
    stop()
  }
}
