// Converts the files in a request between the host's plain data and version 2's objects, which have methods.
import type { MediaSource, ModelMessage } from "../../../index.js"
import { unsupported } from "./context.ts"
import type { PluginHandle } from "./registry.ts"

interface Media {
  source: MediaSource
  toJSON?(): { source: MediaSource }
}

/** These methods are unsupported. In OpenCode they return Effects that may download the file. */
const LOADERS = ["base64", "bytes", "dataUrl", "materialize", "stream"]

export function withAssets(plugin: PluginHandle, messages: ModelMessage[]): ModelMessage[] {
  return mapMedia(messages, ({ source }) => toAsset(plugin, source))
}

/** A file that a plugin has created may hold bytes. Its `toJSON` converts them to base64. */
export function withoutAssets(plugin: PluginHandle, messages: ModelMessage[]): ModelMessage[] {
  return mapMedia(messages, (media) => {
    const { source } = media.toJSON?.() ?? media
    const type: string = source.type
    if (type === "ref") unsupported(plugin, "a file that only the provider holds")
    return { source: type === "bytes" ? ({ ...source, type: "base64" } as MediaSource) : source }
  })
}

function mapMedia(messages: ModelMessage[], change: (media: Media) => Media): ModelMessage[] {
  return messages.map((message) => ({
    ...message,
    content: message.content.map((part) => (part.type === "media" ? { ...part, media: change(part.media) } : part)),
  }))
}

function toAsset(plugin: PluginHandle, source: MediaSource): Media {
  const { mediaType = "application/octet-stream" } = source
  const mime = mediaType.toLowerCase()
  const kind = /^(image|video|audio)\//.exec(mime)?.[1] ?? (/^text\/|\/pdf$/.test(mime) ? "document" : "other")
  // On the prototype, so that a plugin can clone a message.
  const methods = {
    ...Object.fromEntries(LOADERS.map((name) => [name, () => unsupported(plugin, `${name}() of a file in a request`)])),
    inline: () =>
      source.type === "base64"
        ? { mime, base64: source.data, dataUrl: `data:${mime};base64,${source.data}` }
        : undefined,
    toJSON(this: Media) {
      return { source: this.source }
    },
  }
  return Object.assign(Object.create(methods), { source, mediaType, kind })
}
