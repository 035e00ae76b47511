// Generated from the core by `npm run generate`.
import type { Config, DiagnosticCode } from "../../../index.js"

export type Action = "allow" | "ask" | "deny";
export type Adaptation = { "kind": "ready", format: Format, 
/**
 * Null if the text runs as it is.
 */
code: string | null, 
/**
 * The names that the loader has to bind for an ES module.
 */
scope: Array<string>, hasDynamicImport: boolean, } | { "kind": "uncompiled", format: Format, } | { "kind": "refused", diagnostic: Diagnostic, };
export type AgentInfo = { permission: Array<Cited>, name: string, description?: string, mode: "subagent" | "primary" | "all", native: boolean, hidden?: boolean, prompt?: string, color?: string, model?: Model, variant?: string, temperature?: number, topP?: number, steps?: number, options: { [key in string]: Node }, };
export type Alarm = { "kind": "slow", diagnostic: Diagnostic, } | { "kind": "expired", slot: number, ticket: number, 
/**
 * No call has started since. If this one turns out to have ended, it was the one that held the thread.
 */
newest: boolean, diagnostic: Diagnostic, } | { "kind": "failed", diagnostic: Diagnostic, };
export type Answer = { action: Action, rule?: Cited, };
export type Author = "default" | "config" | "plugin" | "approval" | "enforce" | "session";
export type Authorship = { file: string, 
/**
 * The keys that lead to each value that this plugin set or removed.
 */
paths: Array<Array<string>>, 
/**
 * The same, within the contributions.
 */
contributed: Array<Array<string>>, };
export type BridgeEntry = { options?: unknown, origin: Citation, };
export type Call = { agent?: string, 
/**
 * Absent when a running tool asks for more, since the tool's name was checked when the call began.
 */
tool?: string, args: { [key in string]: string | null }, 
/**
 * The names of the tool's arguments, if it declares any.
 */
takes: Array<string>, declared?: Array<Need>, granted: Array<Question>, session: Array<SessionRule>, 
/**
 * Whether a plugin's hook also reviews the permissions that the rules allow.
 */
wantsAllowed: boolean, };
export type Chain = { role: Role, timed: boolean, 
/**
 * In call order: the index of a registration, and the site that the watchdog knows it by.
 */
steps: Array<[number, number]>, 
/**
 * How many of the steps come before those of [`Phase::Enforce`].
 */
unenforced: number, };
export type Change = { file: string, event: "add" | "change" | "unlink", };
export type Citation = { file: string, line?: number, };
export type Cited = { permission: string, pattern: string, action: Action, source: Author, file?: string, line?: number, };
export type Compiled = { chains: { [key in string]: Chain }, 
/**
 * For each registration, its keys that belong to the `Hooks` type.
 */
hooks: Array<Array<string>>, diagnostics: Array<Diagnostic>, };
export type Cut = { output: string, path: string, };
export type Declared = { 
/**
 * The name that the dialect has in `js/dialects/index.ts`.
 */
dialect: string, 
/**
 * Passed to the dialect's `declared` function as it is.
 */
definition: unknown, };
export type Departure = { version: number, 
/**
 * Its stage is "resolve" if the same module would be sound in a plugin folder.
 */
diagnostic: Diagnostic, };
export type Description = { layout: Layout, config: Config, plugins: Array<Plugin>, toolFiles: Array<ToolFile>, installs: Array<Outcome>, revisions: { [key in string]: string }, inputs: Array<string>, configFiles: Array<string>, diagnostics: Array<Diagnostic>, unusableConfig: Array<Diagnostic>, bridgeEntries: Array<BridgeEntry>, listsVersion2: boolean, };
export type Diagnostic = { severity: Severity, code: DiagnosticCode, message: string, file?: string, line?: number, column?: number, excerpt?: string, plugin?: string, stage?: string, help?: string, };
export type Edits = { 
/**
 * As JSON.
 */
config: string, 
/**
 * What they contributed beside the config, as JSON.
 */
contributions: string, 
/**
 * In the order of the hooks.
 */
authors: Array<Authorship>, };
export type Environment = { directory: string, home: string, temp: string, env: { [key in string]: string }, 
/**
 * The scope whose saved tool output this host may read. A plan fills in the default, which is the checkout's root.
 */
scope?: string, 
/**
 * The host options that switch dialects on, by the dialect's name.
 */
dialects?: Record<string, unknown>, };
export type Format = "module" | "commonjs";
export type Grant = { permission: string, always: Array<string>, enforced: boolean, exact: boolean, };
export type Head = { 
/**
 * Absent when detached.
 */
branch?: string, };
export type Hit = { path: string, line: number, 
/**
 * With its line ending. A very long line is cut.
 */
text: string, };
export type Incompatibility = { "kind": "replaces", hook: string, field: string, } | { "kind": "reads-args-of-output" } | { "kind": "returns-no-text" };
export type Instruction = { 
/**
 * A path, or an address.
 */
source: string, 
/**
 * Absent for an address, which JavaScript fetches.
 */
text?: string, };
export type JobNotice = { "kind": "log", level: string, message: string, } | { "kind": "failed", diagnostic: Diagnostic, } | { "kind": "done" };
export type Layout = { directory: string, worktree: string, 
/**
 * The worktree, or the directory outside a repository.
 */
root: string, home: string, projectId: string, gitDir: string | null, branch: string | null, configDir: string, stateDir: string, ownCacheDir: string, };
export type Loaded = { output: string, dir: string, };
export type Mode = "inspect" | "offline" | "missing" | "update";
export type Model = { providerID: string, modelID: string, };
export type Need = { permission: string, patterns: Array<string>, 
/**
 * What an `always` reply approves. Without it, exactly the patterns.
 */
always?: Array<string>, };
export type Node = unknown;
export type Options = { mode: Mode, 
/**
 * The running Bun, which is then the installer.
 */
bun?: string, 
/**
 * For each install, in milliseconds.
 */
timeout?: number, 
/**
 * A folder of this package, from which the agent's own dependencies are in reach.
 */
own?: string, };
export type Outcome = { 
/**
 * The package, or the path of the `package.json`.
 */
spec: string, status: Progress, version?: string, previous?: string, };
export type OutputLimits = { lines: number, bytes: number, };
export type Phase = "suspended" | "agent" | "discovered" | "foreign" | "enforce";
export type Plugin = { spec: string, 
/**
 * The package's or the file's name, for messages.
 */
name: string, 
/**
 * Of a package: the same at every version.
 */
identity?: string, origin: Citation, status: Status, reason?: string, skipCause?: SkipCause, declared?: Declared, entry?: string, version?: string, options?: Record<string, unknown>, versions: Versions, 
/**
 * The selectors of `plugins` that remove it, if its id turns out to be one of theirs.
 */
removals: Array<string>, 
/**
 * Changes when the plugin's code does.
 */
revision?: string, 
/**
 * It may well be no plugin, so that is worth no warning.
 */
helper: boolean, 
/**
 * Whether OpenCode 2 finds it too. That passes over a listed file, and a folder that has only `main`.
 */
foundByVersion2: boolean, };
export type Position = { line: number, column: number, };
export type Progress = "cached" | "installed" | "updated" | "failed";
export type Prompt = { question: Question, metadata: object, declared?: number, 
/**
 * The error for when there is nobody to ask.
 */
unanswered: Diagnostic, };
export type Question = { permission: string, patterns: Array<string>, always: Array<string>, 
/**
 * Raised by the embedding agent's rules. No plugin may answer it, nor an approval that a plugin could have given.
 */
enforced: boolean, 
/**
 * Whether `always` is taken literally.
 */
exact: boolean, 
/**
 * The patterns that neither a rule nor an approval allows.
 */
unsettled: Array<string>, 
/**
 * The unsettled patterns that are protected files. An approval of `*` does not cover them.
 */
protected: Array<string>, 
/**
 * No approval can cover it.
 */
unreadable: boolean, };
export type Range = { prefix: string, after?: string, limit?: number, };
export type Reader = { agent: string, rules: Array<SessionRule>, };
export type Reading = { session: SessionRow, entries: Array<[string, string, string]> | null, };
export type Registration = { plugin: string, name: string, file?: string, phase: Phase, 
/**
 * Each key that has a value, with the `typeof` that value.
 */
keys: { [key in string]: string }, };
export type Reply = "once" | "always" | "reject";
export type Request = { environment: Environment, trust: Trust, 
/**
 * The `permission` of the option of that name.
 */
enforce: unknown, disable: Array<string>, install: Options, 
/**
 * Whether to read `AGENTS.md` and its like.
 */
instructions: boolean, 
/**
 * Whether OpenCode 2 runs its own plugins, so that they are left alone.
 */
onlyVersion1: boolean, 
/**
 * For the bridge, which cannot stop OpenCode from starting. It refuses calls instead.
 */
skipUnusableConfig: boolean, };
export type Resolution = { "file": string } | { "supplied": string } | { "missing": string | null };
export type Review = { directory: string, 
/**
 * The files that the fingerprint covers.
 */
sources: Array<string>, fingerprint: string, digests: Record<string, string>, diagnostics: Array<Diagnostic>, };
export type Role = "chain" | "lifecycle" | "broadcast" | "entry";
export type Screening = { 
/**
 * The answer for the strictest part of the call.
 */
answer: Answer, refusal: Diagnostic | null, prompts: Array<Prompt>, 
/**
 * The allowed permissions, in the form of prompts. Filled only if `Call::wants_allowed` is set.
 */
allowed: Array<Prompt>, };
export type SearchRequest = { 
/**
 * An absolute path. If it is a file, the caller has checked that it may be read.
 */
root: string, 
/**
 * A glob that chooses the files.
 */
glob?: string, 
/**
 * A regular expression for lines. Without one, files are only listed.
 */
regex?: string, 
/**
 * Whether to enter hidden folders that the glob does not name.
 */
hidden: boolean, limit: number, 
/**
 * The agent that searches.
 */
reader: Reader, 
/**
 * The agents above a subagent, whose denials bind it.
 */
ancestors: Array<Reader>, };
export type SearchResult = { hits: Array<Hit>, hasMore: boolean, 
/**
 * How many files the rules kept out of the search. It does not depend on what they hold.
 */
withheld: number, 
/**
 * How many files and folders the system could not read.
 */
unreadable: number, };
export type SessionRow = { id: string, parent: string | null, revision: string, updated: number, info: string, };
export type SessionRule = { permission: string, pattern: string, action: Action, };
export type Setting = { key: string, value: unknown, file: string, line?: number, };
export type Severity = "error" | "warning";
export type Site = { plugin: string, name: string, file?: string, stage: string, };
export type Skill = { name: string, description?: string, 
/**
 * The path at which it was found. Links are not resolved.
 */
location: string, license?: string, compatibility?: string, metadata?: Record<string, unknown>, };
export type SkipCause = "bridge";
export type Status = "ready" | "missing" | "skipped" | "failed";
export type Timeouts = { load?: number, hook?: number, close?: number, };
export type ToolFile = { 
/**
 * The file's name without its extension, which its tools are named after.
 */
name: string, entry: string, };
export type Truncation = { cut: Cut | null, problem: Diagnostic | null, };
export type Trust = "none" | "data" | "full";
export type Versions = "first-or-second" | "second" | "second-or-first" | "only-first" | "only-second";
export type WatchNotice = { "type": "batch", changes: Array<Change>, head: Head | null, warnings: Array<Diagnostic>, } | { "type": "inputs" } | { "type": "failed", diagnostic: Diagnostic, };
export type Write = { session: SessionRow, expected: string | null, provisional?: boolean, create: boolean, replace: boolean, removals: Array<[string, string | null]>, entries: Array<[string, string, string]>, };
