// What the hooks of one host share about its sessions: their state, their transcripts and the common input fields.
import { createHash } from "node:crypto"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { BoundedMap } from "../../lib/bounded-map.ts"
import type { HostServices } from "../services.ts"
import type { Answer } from "./answer.ts"
import type { HookEvent } from "./matching.ts"
import { Transcript } from "./transcript.ts"

export interface SessionState {
  /** By plugin, the answers of the hooks that ran at the session's start or after its last compaction. */
  started?: Promise<Map<string, Answer[]>>
  /** What the start hooks have exported. */
  env: Record<string, string>
  /** Text for the model, which goes with the next prompt. */
  pending: string[]
  /** The slash command that the next prompt comes from. */
  slashCommand?: string
  /** The agent that the latest prompt named. */
  agent?: string
  isSubagent?: boolean
  transcript?: Transcript
}

const MAX_SESSIONS = 10_000

export class Sessions {
  readonly states: Map<string, SessionState> = new BoundedMap(MAX_SESSIONS)
  readonly #services: HostServices
  #folder: string | undefined

  constructor(services: HostServices) {
    this.#services = services
  }

  stateOf(sessionID: string): SessionState {
    const state = this.states.get(sessionID) ?? { env: {}, pending: [] }
    this.states.delete(sessionID)
    this.states.set(sessionID, state)
    return state
  }

  parentOf(sessionID: string): string | undefined {
    return this.#services.sessions.get(sessionID)?.parentID
  }

  /** A subagent's events carry the id of its parent's session. Only a command can read a transcript. */
  hookInput({ name, sessionID, fields }: HookEvent, writesTranscript: boolean): { session_id: string } {
    const parentID = this.parentOf(sessionID)
    const transcriptOf = (id: string) => (writesTranscript ? this.#writeTranscript(id) : "")
    const agent = parentID && {
      agent_id: sessionID,
      agent_type: this.stateOf(sessionID).agent ?? this.#services.sessions.latestAgent(sessionID),
    }
    const common = {
      session_id: parentID ?? sessionID,
      transcript_path: transcriptOf(parentID ?? sessionID),
      cwd: this.#services.layout.directory,
      permission_mode: "default",
      ...agent,
      ...(name === "SubagentStop" && { agent_transcript_path: transcriptOf(sessionID) }),
      hook_event_name: name,
    }
    return { ...common, ...fields }
  }

  /** Returns a path in a folder that only this user can open. The folder is removed with the last plugin. */
  privateFile(name: string): string {
    this.#folder ??= mkdtempSync(join(tmpdir(), "claude-hooks-"))
    return join(this.#folder, name)
  }

  forget(sessionID: string): void {
    const path = this.states.get(sessionID)?.transcript?.path
    if (path) rmSync(path, { force: true })
    this.states.delete(sessionID)
  }

  removeFiles(): void {
    if (this.#folder) rmSync(this.#folder, { recursive: true, force: true })
    this.#folder = undefined
    for (const state of this.states.values()) state.transcript = undefined
  }

  #writeTranscript(sessionID: string): string {
    const state = this.stateOf(sessionID)
    // The embedding program chooses session ids, so an id may not be safe as a file name.
    state.transcript ??= new Transcript(
      this.privateFile(`${createHash("sha256").update(sessionID).digest("hex")}.jsonl`),
    )
    state.transcript.update(this.#services.sessions.newestFirst(sessionID), this.#services)
    return state.transcript.path
  }
}
