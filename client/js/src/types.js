// The shapes of the client's arguments and results.

/**
 * Numbers in a flat array, row after row, or in an array of rows.
 * @typedef {Float64Array | Float32Array | readonly number[] | readonly (readonly number[])[]} Reals
 */
/** @typedef {ArrayLike<number> | ArrayLike<bigint>} Integers */
/** @typedef {readonly number[]} Vector x, y and z. */
/** @typedef {Float64Array | Float32Array} RealColumn A Float32Array under `dtype: "f32"`. */

/**
 * @typedef {object} Spheres
 * @property {Reals} spheres x, y, z and radius.
 * @property {Integers} [ids] The row number by default.
 * @property {Integers} [layers] 32-bit masks, 1 by default.
 * @property {Reals} [weights] 1 by default.
 */

/** @typedef {Partial<Spheres> & { delete?: Integers }} Changes Spheres to write, with their ids, and ids to delete. */

/**
 * @typedef {object} Recipe
 * @property {number} count
 * @property {readonly number[]} radius The least and the greatest.
 * @property {number} [seed]
 * @property {readonly Vector[]} [bounds] The low and high corners of the box of centres; the unit cube by default.
 */

/**
 * @typedef {object} Rays
 * @property {Reals} origins
 * @property {Reals} [directions] Of any non-zero length. Give these or `ends`.
 * @property {Reals} [ends]
 * @property {Reals} [minDistance] One for each ray.
 * @property {Reals} [maxDistance] One for each ray.
 * @property {Integers} [exclude] For each ray an id to ignore, or -1.
 */

/**
 * @typedef {object} Points
 * @property {Reals} points
 * @property {Integers} [exclude] For each point an id to ignore, or -1.
 */

/** @typedef {{ signal?: AbortSignal }} CallOptions */
/** @typedef {CallOptions & { ifMatch?: number }} SetOptions `ifMatch` is the version that the set must have. */
/** @typedef {SetOptions & { period?: Vector, durable?: boolean }} PutOptions */
/** @typedef {PutOptions & { format?: "table" | "json" | "safetensors", columns?: readonly string[] }} UploadOptions */

/** @typedef {"hits" | "count" | "any" | "sum"} PointMode */
/** @typedef {PointMode | "intervals" | "covered"} RayMode */
/** @typedef {"id" | "distance" | "sphere" | "image"} PointField */
/** @typedef {keyof Hit} RayField */

/**
 * @template {RayMode} Mode
 * @template {RayField} Field
 * @typedef {object} QueryOptions
 * @property {Mode} [mode]
 * @property {readonly Field[]} [fields]
 * @property {number} [limit]
 * @property {"auto" | "flat" | "tree"} [method]
 * @property {number} [radius]
 * @property {number} [layers]
 * @property {"uniform" | "cubic_spline" | "wendland_c2"} [profile]
 * @property {"f64" | "f32"} [dtype]
 */

/** @typedef {{ minDistance?: number, maxDistance?: number, inside?: "hit" | "skip" }} RangeOptions */

/**
 * @typedef {object} Hit
 * @property {number} id
 * @property {number} distance
 * @property {number} exit
 * @property {number[]} sphere
 * @property {number[]} position
 * @property {number} approach
 * @property {number} impact
 * @property {number[]} image
 */

/**
 * One list for each query: rows `offsets[i]` to `offsets[i + 1]` of a flat column for each field. `at(i)` gives them
 * as objects.
 * @template {RayField} Field
 * @typedef {{ offsets: Float64Array, length: number, at(query: number): Pick<Hit, Field>[] }
 *   & Record<Field, RealColumn>} Lists
 */

/**
 * @template {RayField} Field
 * @typedef {object} ResultsByMode
 * @property {Lists<Field>} hits
 * @property {Lists<"distance" | "exit">} intervals
 * @property {{ count: Float64Array }} count
 * @property {{ any: Uint8Array }} any
 * @property {{ sum: RealColumn }} sum
 * @property {{ covered: RealColumn }} covered
 */

/** @typedef {Record<"queue" | "upload" | "compute" | "download" | "total", number>} QueryTiming */
/** @typedef {{ set: string, version: number }} SetVersion */
/** @typedef {SetVersion & { queryId: number, method: "flat" | "tree", timingMs: QueryTiming }} ReplyHead */

/**
 * @template {RayMode} Mode
 * @template {RayField} Field
 * @typedef {ReplyHead & ResultsByMode<Field>[Mode]} Results
 */

/** @typedef {SetVersion & Record<keyof Spheres, Float64Array>} StoredSpheres */

/**
 * @typedef {object} SetInfo
 * @property {string} name
 * @property {number} count
 * @property {number} version
 * @property {number[][] | null} bounds The low and high corners, radii included. Null if empty or not resident.
 * @property {number[] | null} period
 * @property {boolean} durable
 * @property {boolean} resident
 * @property {number} deviceBytes
 */

/** @typedef {Record<"queue" | "upload" | "build" | "store" | "total", number>} WriteTiming */
/** @typedef {SetInfo & { timingMs: WriteTiming, skippedLines?: number }} WrittenSet */

/**
 * @typedef {object} LoggedQuery
 * @property {number} id
 * @property {string} time
 * @property {string} set
 * @property {number | null} version
 * @property {"rays" | "points"} kind
 * @property {RayMode | null} mode
 * @property {"auto" | "flat" | "tree" | null} method
 * @property {number} queryCount
 * @property {number} hitCount
 * @property {number} status
 * @property {QueryTiming} timingMs
 * @property {unknown} request The body if it was short JSON, else null.
 */

/**
 * @typedef {object} Device
 * @property {number} index
 * @property {string} name
 * @property {string} platform
 * @property {string} driver
 * @property {string} version
 * @property {"gpu" | "cpu" | "other"} type
 * @property {number} memoryBytes
 * @property {number} computeUnits
 * @property {boolean} usable
 * @property {boolean} selected
 */

export {};
