import { TestEnvironment } from "jest-environment-node"

/** Jest's Node environment, in which a host can load plugins. Set `testEnvironment: "opencode-plugin-host/jest"`. */
export default class HostEnvironment extends TestEnvironment {}
