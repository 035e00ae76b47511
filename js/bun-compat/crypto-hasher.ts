// `Bun.CryptoHasher`: an incremental digest, or an HMAC when given a key.
import type { BinaryToTextEncoding, Hash, Hmac } from "node:crypto"
import { type Binary, toBuffer } from "./bytes.ts"
import { unsupported } from "./unsupported.ts"

const crypto = () => process.getBuiltinModule("node:crypto")

const algorithms = `blake2b512 blake2s256 md5 ripemd160 sha1 sha224 sha256 sha384 sha512 sha512-224 sha512-256
sha3-224 sha3-256 sha3-384 sha3-512 shake128 shake256`.split(/\s/)

/** Bun's lengths for the two algorithms that have none of their own. */
const outputLengths: Record<string, number> = { shake128: 16, shake256: 32 }

export class CryptoHasher {
  static readonly algorithms = algorithms

  static hash(algorithm: string, data: string | Binary, output?: BinaryToTextEncoding | Binary) {
    return new CryptoHasher(algorithm).update(data).digest(output)
  }

  readonly algorithm: string
  #state: Hash | Hmac

  constructor(algorithm: string, key?: string | Binary) {
    this.algorithm = algorithm.toLowerCase().replace(/^sha-/, "sha")
    if (!algorithms.includes(this.algorithm)) throw unsupported(`The algorithm "${algorithm}" of Bun.CryptoHasher`)
    this.#state = key === undefined ? this.#emptyHash() : crypto().createHmac(this.algorithm, toBuffer(key))
  }

  get byteLength(): number {
    return this.#emptyHash().digest().length
  }

  update(data: string | Binary, encoding?: BufferEncoding): this {
    this.#state.update(typeof data === "string" ? Buffer.from(data, encoding) : toBuffer(data))
    return this
  }

  copy(): CryptoHasher {
    if (!("copy" in this.#state)) throw unsupported("Copying a Bun.CryptoHasher that has a key")
    const copy = new CryptoHasher(this.algorithm)
    copy.#state = this.#state.copy({ outputLength: outputLengths[this.algorithm] })
    return copy
  }

  /** A hasher without a key is reset afterwards. */
  digest(output?: BinaryToTextEncoding | Binary): string | Binary {
    const digest = this.#state.digest()
    if ("copy" in this.#state) this.#state = this.#emptyHash()
    if (output === undefined) return digest
    if (typeof output === "string") return digest.toString(output)
    toBuffer(output).set(digest)
    return output
  }

  #emptyHash(): Hash {
    return crypto().createHash(this.algorithm, { outputLength: outputLengths[this.algorithm] })
  }
}
