// The example plugin's own suite, run as part of this one.
import "../../examples/plugin/careful.test.ts"
import "../../examples/plugin/both.test.ts"
