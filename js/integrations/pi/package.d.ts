declare module "@earendil-works/pi-coding-agent" {
  const sdk: import("./api.ts").Sdk
  export = sdk
}
