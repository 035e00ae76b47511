// Lists the modules that must come from the surrounding program, such as its own copy of `effect` under the bridge.

let provided: RegExp | undefined

export function setRuntimeModules(specifiers: RegExp): void {
  provided = specifiers
}

export function isProvidedByRuntime(specifier: string): boolean {
  return provided?.test(specifier) ?? false
}
