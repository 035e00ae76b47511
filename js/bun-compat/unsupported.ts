// Creates the errors for Bun features that Node cannot support, so that nothing is silently ignored.

export function unsupported(feature: string): Error {
  return Object.assign(new Error(`${feature} is not supported on Node. Run the host on Bun to use it.`), {
    code: "ERR_BUN_UNSUPPORTED",
  })
}

/** Throws if any of the options in `names` is set. `member` names the Bun function for the message. */
export function refuseOptions(member: string, options: object, names: string[]): void {
  const name = names.find((candidate) => Reflect.get(options, candidate))
  if (name) throw unsupported(`The \`${name}\` option of ${member}`)
}
