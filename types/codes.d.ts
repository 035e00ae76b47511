// Generated from the core by `npm run generate`.

/** The `code` of each of the host's diagnostics and errors. */
export type DiagnosticCode =
  /** No agent has the name that was given. */
  | "agent-unknown"
  /** A request to the sessions or through a plugin's client is malformed, or reads a session that is not loaded. */
  | "bad-request"
  /** The installed native binary is of another version than the package. */
  | "binary-mismatch"
  /** No native binary is installed for this platform. */
  | "binary-missing"
  /** The native binary is there, and cannot be loaded. */
  | "binary-unusable"
  /** A hook blocked the thread past its deadline, so it could not be stopped. */
  | "blocking"
  /** The package has been bundled into a program for Node, or runs in Jest's sandbox, and cannot load plugins there. */
  | "bundled"
  /** The host has been closed. */
  | "closed"
  /** The model gave an empty summary, so the session is unchanged. */
  | "compaction-empty"
  /** A `{file:}` placeholder names a file that cannot be read. */
  | "config-file-reference"
  /** What the `config` hooks made of the config cannot be read. */
  | "config-hook"
  /** A config key is repeated or misspelt. */
  | "config-key"
  /** A config file's list takes the place of an earlier file's, whose entries are dropped. */
  | "config-replaced"
  /** A config file is not valid JSON. */
  | "config-syntax"
  /** A config value has the wrong type. */
  | "config-type"
  /** Another connection kept the database file locked. */
  | "database-busy"
  /** The database could not be opened, read or written. Changes that are not stored are tried again. */
  | "database-failed"
  /** The file or schema is damaged, or is not a database of this package. It is left as it is. */
  | "database-invalid"
  /** The connection that held a session's lock ended, so its turn was aborted. */
  | "database-lock-lost"
  /** The database was written by a later version of this package. It is left as it is. */
  | "database-newer"
  /** A read of `host.sessions` answered from the cache, so it may leave out sessions that are in the database. */
  | "database-not-loaded"
  /** This folder has data in another scope, as after a move, or its scope has another repository's data. */
  | "database-scope"
  /** An id or key is too long for a database, or a value cannot be written as JSON. */
  | "database-value"
  /** `default_agent` names no visible primary agent. */
  | "default-agent"
  /** The `directory` is not a folder. */
  | "directory-missing"
  /** The process that runs isolated plugins ended, or had to be stopped. */
  | "ended-early"
  /** Event handlers kept raising events for each other, and were stopped. */
  | "event-loop"
  /** An event that JSON cannot hold was left out of an event stream. */
  | "event-not-json"
  /** An event stream was closed because nobody read it. */
  | "event-stream-overflow"
  /** A command failed on an error that is not the host's own. */
  | "failed"
  /** An agent's file is empty, or a config or tool file that worked has been emptied, so its working version stays. */
  | "file-empty"
  /** A file is not UTF-8. */
  | "file-encoding"
  /** A file or folder among the plugins or tools is of a kind that is not loaded. */
  | "file-not-loaded"
  /** A file is over its size limit. */
  | "file-too-large"
  /** A file cannot be read, or is not a regular file. */
  | "file-unreadable"
  /** A prompt asks for structured output, which is not supported. */
  | "format-unsupported"
  /** A Markdown file's frontmatter cannot be read. */
  | "frontmatter-invalid"
  /** A plugin's `config`, `event` or `dispose` hook threw, or a hook of Claude Code's gave no answer. */
  | "hook-failed"
  /** A plugin registers a hook with a value of the wrong type. */
  | "hook-invalid"
  /** OpenCode 2 lets the bridge support only part of what a plugin's hook does. */
  | "hook-partial"
  /** A plugin registers a hook that your program never fires. */
  | "hook-unfired"
  /** A plugin registers a key that looks like a hook or an event, and is never called. */
  | "hook-unknown"
  /** A package could not be installed. */
  | "install-failed"
  /** A file under `instructions` does not exist. */
  | "instructions-missing"
  /** An address under `instructions` could not be fetched. */
  | "instructions-unfetched"
  /** `why` was asked about a config key that no file sets. */
  | "key-unset"
  /** A listener given to `host.on` threw. */
  | "listener-failed"
  /** An MCP server of the config could not be started, or has stopped. */
  | "mcp-failed"
  /** The config has MCP servers, and the option `mcp` is not set. */
  | "mcp-off"
  /** The optional MCP package is not installed. */
  | "mcp-sdk-missing"
  /** The request needs a member of `backend` that your program has not given. */
  | "no-backend"
  /** A value is too large or too deep to pass to or from an isolated plugin. */
  | "not-crossing"
  /** The session, message, command or sign-in that a request names does not exist. */
  | "not-found"
  /** A package is not installed, and the host is offline. */
  | "not-installed"
  /** A plugin or tool does something that works here, and not in OpenCode. Reported with `audit`. */
  | "opencode-differs"
  /** A plugin or tool file loads here, and not in OpenCode. Reported with `audit`. */
  | "opencode-refuses"
  /** An option has a value that cannot be meant. */
  | "option-invalid"
  /** An option's name is misspelt. */
  | "option-unknown"
  /** `check` could not pack the package as it would be published. */
  | "pack-failed"
  /** The native core hit an internal bug. Calls that depend on the failed part are refused. */
  | "panic"
  /** A rule has no valid action. */
  | "permission-action"
  /** A rule can match no file. */
  | "permission-dead"
  /** A rule or a plugin refused the call. */
  | "permission-denied"
  /** A plugin's `config` hook erases or outranks one of the user's rules. Reported with `audit`. */
  | "permission-loosened"
  /** A rule misspells the name of a tool, or has a pattern in its place. */
  | "permission-name"
  /** A tool asked for a permission in a form that cannot be checked. */
  | "permission-need"
  /** A person refused the call, or the host closed while it waited for one. */
  | "permission-rejected"
  /** A reply is not `once`, `always` or `reject`. */
  | "permission-reply"
  /** A rule can never win, because a later one matches all that it does. */
  | "permission-shadowed"
  /** The call needs approval, and the host has no `onPermission`. */
  | "permission-unanswered"
  /** The call needs approval, and the command line has no terminal to ask in. */
  | "permission-unasked"
  /** A module exports no function, or none that returns hooks. */
  | "plugin-empty"
  /** A package's `engines.opencode` rules this host out. */
  | "plugin-engine"
  /** A plugin or tool file threw while it was imported, or its factory did. */
  | "plugin-failed"
  /** A package or folder has no file to import. */
  | "plugin-no-entry"
  /** A listed path does not exist. */
  | "plugin-not-found"
  /** A plugin that is `required`, or one of `enforce`, is absent or failed to load. */
  | "plugin-required"
  /** An entry of `plugin` is neither a path nor a package. */
  | "plugin-spec"
  /** A guard did not load, or an isolated plugin keeps ending its process, so the calls that it would see are refused. */
  | "plugin-suspended"
  /** A prompt has no text and no file. */
  | "prompt-invalid"
  /** A reload was postponed, and the working version stays. */
  | "reload-failed"
  /** The model's reply was cut off at the output limit. */
  | "reply-cut-off"
  /** The provider filtered or refused the model's reply. */
  | "reply-refused"
  /** The back end or a hook threw while a plugin's client was being answered. */
  | "request-failed"
  /** What was given to `prepareRequest` or its `finish` is malformed. */
  | "request-invalid"
  /** `serverUrl` refused a request from a web page or another user. */
  | "request-refused"
  /** The package does not run on this runtime, or on this release of it. */
  | "runtime-unsupported"
  /** Part of a folder could not be scanned. */
  | "scan-incomplete"
  /** The listener behind `serverUrl` failed. */
  | "server-url"
  /** A session has nothing to compact. */
  | "session-empty"
  /** The session store is full, and forgets its oldest sessions and messages. */
  | "sessions-full"
  /** Two skills have one name. */
  | "skill-duplicate"
  /** A `SKILL.md` file cannot be used. */
  | "skill-invalid"
  /** An entry of `skills.paths` is not a folder. */
  | "skill-path"
  /** A skill has no description, so no model is told of it. */
  | "skill-undescribed"
  /** No skill has the name that was asked for. */
  | "skill-unknown"
  /** A plugin has spent over two seconds in one call. */
  | "slow"
  /** A plugin passed its deadline. */
  | "timeout"
  /** A call's arguments do not fit the tool's schema. */
  | "tool-arguments"
  /** An export of a tool file, or an argument of a tool, is not in the form of one and is left out. */
  | "tool-ignored"
  /** A tool's definition cannot be used. */
  | "tool-invalid"
  /** Long output could not be saved, so it was passed on whole. */
  | "tool-output-unsaved"
  /** A tool is left out, because `enforce.tools` keeps your program's tool of that name. */
  | "tool-replaced"
  /** No tool has the name that was called. */
  | "tool-unknown"
  /** A plugin threw outside any hook, as from a timer. */
  | "uncaught"
  /** A plugin's client asked for a route that the host does not serve. */
  | "unknown-route"
  /** The project uses a feature of OpenCode or of Claude Code that is out of scope. */
  | "unsupported"
  /** `trust` did not approve the project, or this version of one of its files. */
  | "untrusted"
  /** The watcher could not be started or asked, so changes may be missed. */
  | "watch-failed"
  /** An entry of `watcher.ignore` is not a usable pattern. */
  | "watch-ignore"
  /** The system's limit on watches is reached. */
  | "watch-limit"
  /** A link forms a loop, and is not followed. */
  | "watch-link-loop"
  /** A file's name is not UTF-8, so its changes are not reported. */
  | "watch-name"
  /** The directory is a home or a root, so its subfolders are not watched. */
  | "watch-root"
  /** A folder cannot be watched. */
  | "watch-unreadable"
