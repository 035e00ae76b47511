// Spans, through the real OpenTelemetry SDK.
import { context, SpanStatusCode, trace } from "@opentelemetry/api"
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks"
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base"
import { expect, onTestFinished, test } from "vitest"
import { project } from "../support/project.js"

test("a load, a request, a call and each plugin's hook are spans, one within the other", async () => {
  const exporter = new InMemorySpanExporter()
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }))
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable())
  onTestFinished(() => [trace, context].forEach((api) => api.disable()))
  const fault = new TypeError("curl -u me:secret")
  const guard = async () => ({ "chat.params": async () => {}, "tool.execute.before": () => Promise.reject(fault) })
  const host = await project().open({ plugins: [guard] })
  await host.prepareRequest({ sessionID: "s", model: { providerID: "amazon-bedrock", modelID: "m" }, messages: [] })
  await expect(host.callTool("skill", {})).rejects.toBe(fault)

  const spans = exporter.getFinishedSpans()
  const parentOf = (span) => spans.find((each) => each.spanContext().spanId === span.parentSpanContext?.spanId)?.name
  expect(spans.map((span) => [span.name, parentOf(span), span.attributes["opencode.plugin"]])).toEqual([
    ["load", undefined, undefined],
    ["hook chat.params", "prepare_request", "guard"],
    ["prepare_request", undefined, undefined],
    ["hook tool.execute.before", "execute_tool skill", "guard"],
    ["execute_tool skill", undefined, undefined],
  ])
  expect(spans[2].attributes["gen_ai.provider.name"]).toBe("aws.bedrock")
  expect(spans[3].status).toEqual({ code: SpanStatusCode.ERROR, message: "TypeError" })
  expect(JSON.stringify(spans.map(({ status, attributes, events }) => [status, attributes, events]))).not.toContain(
    "secret",
  )
})
