// Wraps the objects that a plugin is given, to observe or replace their members.

/** Intercepts one call. It receives the method's dotted name and first argument, and its result goes to the caller. */
export type Spy = (method: string, input: unknown, call: () => unknown) => unknown

/** Passes each call of a client's methods, at any depth, through `spy`. */
export function spyOn<Group extends object>(group: Group, spy: Spy, prefix = ""): Group {
  return new Proxy(group, {
    get(_, key) {
      const member: unknown = Reflect.get(group, key)
      if (typeof key === "symbol" || key.startsWith("_") || key in Object.prototype) return member
      if (typeof member === "object" && member) return spyOn(member, spy, `${prefix}${key}.`)
      if (typeof member !== "function") return member
      return (...args: unknown[]) => spy(prefix + key, args[0], () => member.apply(group, args))
    },
  })
}

/** Copies `context` with `members` replaced. It runs no getter, because reading `serverUrl` starts a server. */
export function withMembers<Context extends object>(context: Context, members: Partial<Context>): Context {
  return Object.defineProperties({} as Context, {
    ...Object.getOwnPropertyDescriptors(context),
    ...Object.getOwnPropertyDescriptors(members),
  })
}
