// Detects event handlers that keep triggering themselves, without mistaking a busy host for a loop.
//
// Only `AsyncLocalStorage` can tell which handler raised an event, and it slows every promise on Node 20. So causes are
// traced only during a burst of events.
import type { AsyncLocalStorage } from "node:async_hooks"

/** The handler that raised an event. */
export interface Cause {
  name: string
  /** How many events led to this one. */
  depth: number
  /** The tick in which the handler was called. */
  tick: number
  cascade: Cascade
}

/** A tree of events. Its roots are the events with no known cause that were raised in one tick. */
interface Cascade {
  startedAt: number
  /** How many events the cascade has had at each depth. */
  counts: number[]
  /** Set once the cascade is known to be a loop. */
  isLoop: boolean
}

const TICK_MS = 100
/** A burst ends with a tick that has fewer events than this. */
const MIN_EVENTS_PER_TICK = 10
/** Tracing starts once a burst has had this many events. */
const TRACED_AFTER = 50
/** An event may well cause another, and that one a third. Events up to this depth are never dropped. */
const USUAL_DEPTH = 2
const MAX_DEEP_EVENTS = 30_000
/** A chain of events this deep is dropped sooner, once it has grown for `LONG_CHAIN_TICKS` ticks. */
const LONG_CHAIN = 500
const LONG_CHAIN_TICKS = 10
/** A cascade is multiplying if it has grown by this factor at each of its last few depths. */
const GROWTH_FACTOR = 1.5
const GROWING_DEPTHS = 3
/** A multiplying cascade counts as a loop once it has this many events at one depth, and has run for this long. */
const MULTIPLYING_EVENTS = 500
const MULTIPLYING_MS = 300

export class EventLoopDetector {
  #tracer: AsyncLocalStorage<Cause> | undefined
  #timer: NodeJS.Timeout | undefined
  #tick = 0
  #eventsInTick = 0
  #eventsInBurst = 0
  /** The cascade that this tick's events without a cause belong to. */
  #cascade: Cascade | undefined
  /** Counts the events past the usual depth, for as long as each tick has gone deeper than the one before. */
  #descent = { ticks: 0, events: 0, depth: 0, depthBefore: 0 }

  /** Counts an event that is being raised now, and returns its cause if that is known. */
  causeOfEvent(): Cause | undefined {
    this.#timer ??= setInterval(() => this.#endTick(), TICK_MS).unref()
    this.#eventsInTick++
    this.#eventsInBurst++
    if (this.#eventsInBurst === TRACED_AFTER)
      this.#tracer = new (process.getBuiltinModule("node:async_hooks").AsyncLocalStorage)()
    const cause = this.#tracer?.getStore()
    if (!cause) return undefined
    // A handler that has waited a while does not count as a cause, since its own work limits its rate. In a loop that
    // multiplies, though, handlers are only slow because there are so many of them.
    const isRecent = this.#tick - cause.tick <= 1
    return isRecent || cause.cascade.isLoop || isMultiplying(cause.cascade, cause.depth - 1) ? cause : undefined
  }

  /** Counts an event with this cause, and returns whether to drop it. */
  isRunaway({ depth, cascade }: Cause): boolean {
    const count = (cascade.counts[depth] ?? 0) + 1
    cascade.counts[depth] = count
    if (depth <= USUAL_DEPTH) return false
    cascade.isLoop ||=
      count > MULTIPLYING_EVENTS &&
      isMultiplying(cascade, depth) &&
      performance.now() - cascade.startedAt > MULTIPLYING_MS
    if (cascade.isLoop) return true

    const descent = this.#descent
    descent.depth = Math.max(descent.depth, depth)
    descent.events++
    return descent.events > MAX_DEEP_EVENTS || (depth > LONG_CHAIN && descent.ticks >= LONG_CHAIN_TICKS)
  }

  /** Calls a handler for an event that had this cause. */
  trace<Result>(name: string, cause: Cause | undefined, handle: () => Result): Result {
    if (!this.#tracer) return handle()
    this.#cascade ??= { startedAt: performance.now(), counts: [], isLoop: false }
    const cascade = cause?.cascade ?? this.#cascade
    return this.#tracer.run({ name, depth: (cause?.depth ?? 0) + 1, tick: this.#tick, cascade }, handle)
  }

  /** Stops tracing until the next burst. */
  stopTracing(): void {
    clearInterval(this.#timer)
    this.#tracer?.disable()
    this.#timer = undefined
    this.#tracer = undefined
    this.#eventsInBurst = 0
  }

  #endTick(): void {
    const { ticks, events, depth, depthBefore } = this.#descent
    this.#descent =
      depth > depthBefore
        ? { ticks: ticks + 1, events, depth, depthBefore: depth }
        : { ticks: 0, events: 0, depth: 0, depthBefore: 0 }
    this.#tick++
    this.#cascade = undefined
    if (this.#eventsInTick < MIN_EVENTS_PER_TICK) this.stopTracing()
    this.#eventsInTick = 0
  }
}

/** Whether the cascade has grown at each of the last few depths, up to and including `depth`. */
function isMultiplying({ counts }: Cascade, depth: number): boolean {
  for (let level = depth; level > depth - GROWING_DEPTHS; level--) {
    const previousCount = counts[level - 1]
    if (previousCount === undefined || (counts[level] ?? 0) < previousCount * GROWTH_FACTOR) return false
  }
  return true
}
