// All that a plain plugin takes from `@opencode/plugin`.
export const define = <Definition>(plugin: Definition): Definition => plugin
export const Plugin = { define }
