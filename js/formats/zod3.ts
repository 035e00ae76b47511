// A Zod 3 type as a Zod 4 type that describes the same input. Only for listing: the original still validates.
import type { z } from "zod"

// oxlint-disable-next-line typescript/no-explicit-any -- Zod 3's internals, which differ for each kind
type Zod3 = any

export function fromZod3(zod: typeof z, { _def: def }: Zod3): z.ZodType {
  const type = convertKind(zod, def)
  return def?.description === undefined ? type : type.describe(def.description)
}

function convertKind(zod: typeof z, def: Zod3): z.ZodType {
  const convert = (inner: Zod3) => fromZod3(zod, inner)
  const check = (kind: string) => def.checks.find((candidate: Zod3) => candidate.kind === kind)
  const bounded = (type: z.ZodString | z.ZodNumber) => {
    const withMinimum = check("min") ? type.min(check("min").value) : type
    return check("max") ? withMinimum.max(check("max").value) : withMinimum
  }
  switch (def?.typeName) {
    case "ZodString":
      return bounded(zod.string())
    case "ZodNumber":
      return bounded(check("int") ? zod.int() : zod.number())
    case "ZodBoolean":
      return zod.boolean()
    case "ZodDate":
      return zod.date()
    case "ZodBigInt":
      return zod.bigint()
    case "ZodSet":
      return zod.set(convert(def.valueType))
    case "ZodMap":
      return zod.map(zod.string(), convert(def.valueType))
    case "ZodNull":
      return zod.null()
    case "ZodLiteral":
      return zod.literal(def.value)
    case "ZodEnum":
    case "ZodNativeEnum":
      return zod.enum(def.values)
    case "ZodArray":
      return zod.array(convert(def.type))
    case "ZodTuple":
      return zod.tuple(def.items.map(convert))
    case "ZodRecord":
      return zod.record(zod.string(), convert(def.valueType))
    case "ZodObject":
      return zod.object(Object.fromEntries(Object.entries(def.shape()).map(([name, field]) => [name, convert(field)])))
    case "ZodUnion":
    case "ZodDiscriminatedUnion":
      return zod.union(def.options.map(convert))
    case "ZodOptional":
    case "ZodCatch":
      return convert(def.innerType).optional()
    case "ZodNullable":
      return convert(def.innerType).nullable()
    case "ZodDefault":
      return convert(def.innerType).default(def.defaultValue())
    case "ZodEffects":
    case "ZodPipeline":
    case "ZodBranded":
    case "ZodReadonly":
      return convert(def.schema ?? def.in ?? def.type ?? def.innerType)
    default:
      return zod.unknown()
  }
}
