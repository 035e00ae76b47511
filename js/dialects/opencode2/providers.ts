// Runs the transforms of providers and models, and writes their changes to the config's `provider`.
import type { ProviderConfig } from "@opencode-ai/sdk/v2"
import { parseModel } from "../../formats/messages.ts"
import {
  modelInfoToConfig,
  modelInfoToV2,
  providerConfigToV2,
  providerInfoToConfig,
} from "../../formats/opencode2/providers.ts"
import type { ModelInfo, ProviderInfo } from "../../formats/opencode2/types.ts"
import { deepCopy } from "../../lib/plain.ts"
import { fromConfig, modelFromConfig } from "../../providers/catalogue.ts"
import type { Config } from "./config-sections.ts"
import { type PluginHandle, runTransforms } from "./registry.ts"

interface ProviderRecord {
  provider: ProviderInfo
  models: Map<string, ModelInfo>
}

type Records = Map<string, ProviderRecord>
type RequestChanges = Pick<ProviderInfo, "headers" | "body"> & { baseURL?: string }

const UNSET_CAPABILITIES = modelInfoToV2(modelFromConfig("", {}, "", {})).capabilities

export class Providers {
  readonly #plugin: PluginHandle
  #changes = new Map<string, RequestChanges>()

  constructor(plugin: PluginHandle) {
    this.#plugin = plugin
  }

  /** The embedding program creates its own model clients, so a transform's changes are applied to each request. */
  changesTo(providerID: string): RequestChanges {
    return this.#changes.get(providerID) ?? {}
  }

  async transform(config: Config): Promise<void> {
    const plugin = this.#plugin
    const changes = new Map<string, RequestChanges>()
    if (plugin.registry.has("provider.transform", "model.transform")) {
      const before = readRecords(config, await plugin.callHost("host.agentModels"))
      const records = structuredClone(before)
      runTransforms(plugin, "provider", providerEditor(records))
      runTransforms(plugin, "model", modelEditor(records, config))
      for (const id of new Set([...before.keys(), ...records.keys()])) {
        const old = before.get(id)
        const record = records.get(id)
        writeRecord(config, id, old, record)
        if (record && !isSame(old?.provider, record.provider))
          changes.set(id, findChanges(old?.provider, record.provider))
      }
    }
    this.#changes = changes
  }
}

function readRecords(config: Config, agentModels: ModelInfo[]): Records {
  const records: Records = new Map()
  for (const [id, settings] of Object.entries(config.provider ?? {})) {
    const models = Object.values(fromConfig(id, settings).models).map(modelInfoToV2)
    records.set(id, { provider: providerConfigToV2(id, settings), models: byId(models) })
  }
  for (const model of agentModels) {
    const { models } = findOrAdd(records, model.providerID)
    if (!models.has(model.id)) models.set(model.id, model)
  }
  return records
}

function providerEditor(records: Records): object {
  return {
    list: () => [...records.values()],
    get: (id: string) => records.get(id),
    add: ({ info, models }: { info: ProviderInfo; models: ModelInfo[] }) =>
      void records.set(info.id, { provider: deepCopy({ ...info }), models: byId(models) }),
    update: (id: string, update: (provider: ProviderInfo) => void) => update(findOrAdd(records, id).provider),
    remove: (id: string) => void records.delete(id),
    models: {
      ...modelEdits(records),
      set(id: string, models: ModelInfo[]) {
        findOrAdd(records, id).models = byId(models)
      },
    },
  }
}

function modelEditor(records: Records, config: Config): object {
  return {
    ...modelEdits(records),
    list: (providerID?: string) =>
      [...records].flatMap(([id, { models }]) => ((providerID ?? id) === id ? [...models.values()] : [])),
    get: (providerID: string, id: string) => records.get(providerID)?.models.get(id),
    default: {
      get: () => parseModel(config.model),
      set(providerID: string, modelID: string) {
        // As with agents, the config outranks a transform.
        config.model ??= `${providerID}/${modelID}`
      },
    },
    provider: { list: () => [...records.values()], get: (id: string) => records.get(id) },
  }
}

function modelEdits(records: Records): object {
  return {
    update(providerID: string, id: string, update: (model: ModelInfo) => void) {
      const { models } = findOrAdd(records, providerID)
      const model = models.get(id) ?? modelInfoToV2(modelFromConfig(providerID, {}, id, {}))
      models.set(id, model)
      update(model)
    },
    remove: (providerID: string, id: string) => void records.get(providerID)?.models.delete(id),
  }
}

/** Writes only what has changed, so the rest of the config stays as the user wrote it. */
function writeRecord(
  config: Config,
  id: string,
  old: ProviderRecord | undefined,
  record: ProviderRecord | undefined,
): void {
  if (!record || record.provider.activation === "disabled") {
    config.disabled_providers = [...(config.disabled_providers ?? []), id]
    return
  }
  const entry: ProviderConfig = { ...config.provider?.[id] }
  if (!isSame(old?.provider, record.provider)) Object.assign(entry, providerInfoToConfig(record.provider))
  for (const name of new Set([...(old?.models.keys() ?? []), ...record.models.keys()])) {
    const model = record.models.get(name)
    if (isSame(old?.models.get(name), model)) continue
    if (!model || model.enabled === false) entry.blacklist = [...(entry.blacklist ?? []), name]
    else {
      // Capabilities that the config leaves open must stay open.
      const { capabilities, ...rest } = model
      const changed = isSame(capabilities, old?.models.get(name)?.capabilities ?? UNSET_CAPABILITIES) ? rest : model
      entry.models = { ...entry.models, [name]: { ...entry.models?.[name], ...modelInfoToConfig(changed) } }
    }
  }
  if (!isSame(entry, config.provider?.[id] ?? {})) config.provider = { ...config.provider, [id]: entry }
}

function findChanges(old: ProviderInfo | undefined, { headers, body, settings }: ProviderInfo): RequestChanges {
  const baseURL = settings?.baseURL
  return { headers, body, ...(typeof baseURL === "string" && baseURL !== old?.settings?.baseURL && { baseURL }) }
}

function findOrAdd(records: Records, id: string): ProviderRecord {
  const record: ProviderRecord = records.get(id) ?? { provider: providerConfigToV2(id, {}), models: new Map() }
  records.set(id, record)
  return record
}

function byId(models: ModelInfo[]): Map<string, ModelInfo> {
  return new Map(models.map((model) => [model.id, deepCopy({ ...model })]))
}

function isSame(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) === JSON.stringify(b)
}
