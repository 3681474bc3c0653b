// The client's classes, arguments and results. The sources are checked against this file, so packing builds nothing.

/** Numbers in a flat array, row after row, or in an array of rows. */
export type Reals = Float64Array | Float32Array | readonly number[] | readonly (readonly number[])[];
export type Integers = ArrayLike<number> | ArrayLike<bigint>;
/** Such as three.js's Vector3, or a DOMPoint. */
export interface Xyz {
  readonly x: number;
  readonly y: number;
  readonly z: number;
}
/** x, y and z. */
export type Vector = readonly number[] | Float64Array | Float32Array | Xyz;
/** One vector, an array of them, or their numbers end to end. */
export type Vectors = Vector | readonly Vector[];
/** A count for each axis, or one for all. */
export type Shape = number | readonly number[];
export type Dtype = "f64" | "f32";
/** A Float32Array under `dtype: "f32"`. */
export type RealColumn<D extends Dtype = Dtype> = D extends "f32" ? Float32Array : Float64Array;

/** A connection to one raysphere daemon. */
export class Client {
  /** In a browser, `url` may be a path such as "/api", which is resolved against the page. */
  constructor(url?: string | URL, options?: ClientOptions);

  /** Creates or replaces a set. */
  put(name: string, spheres: Spheres | Centres, options?: PutOptions & { radius?: number }): Promise<WrittenSet>;
  /** Creates or replaces a set with uniform random spheres, made on the device. */
  generate(name: string, recipe: Recipe, options?: PutOptions): Promise<WrittenSet>;
  /** Creates or replaces a set from the contents of a file, by default a text table. */
  upload(name: string, contents: FileContents, options?: UploadOptions): Promise<WrittenSet>;
  /** Inserts, overwrites and deletes spheres by id, or changes only their values, all at once. */
  patch(name: string, changes: Changes, options?: PatchOptions): Promise<WrittenSet>;
  delete(name: string, options?: SetOptions): Promise<void>;
  sets(options?: CallOptions): Promise<SetInfo[]>;
  describe(name: string, options?: SetOptions): Promise<SetInfo>;
  /** Reads a set back in its order, bit for bit. */
  spheres(name: string, options?: SetOptions & { offset?: number; limit?: number }): Promise<StoredSpheres>;

  /** Follows each ray from sphere to sphere until it is absorbed, and gives the ends or counts them. */
  rays<Per extends PathsPer = "ray", Field extends keyof Path = keyof Path, D extends Dtype = "f64">(
    name: string,
    rays: Rays | MadeProbes,
    options: PathOptions<Per, Field, D> & SplitOptions & SetOptions,
  ): Promise<ReplyHead & { ray: Paths<Field, D>; sphere: Tally; pair: Pairs }[Per]>;
  /** Finds the spheres that each ray hits, in order of distance, or reduces them as `mode` says. */
  rays<
    Mode extends Exclude<RayMode, "paths"> = "hits",
    Field extends RayField = "id" | "distance" | "exit",
    Group extends number = never,
    D extends Dtype = "f64",
  >(
    name: string,
    rays: Rays | MadeProbes,
    options?: QueryOptions<Mode, Field, Group, D> & RayOptions & SplitOptions & SetOptions,
  ): Promise<Results<Mode, Field, Group, D, "origins" | "directions">>;
  /** Finds the spheres that contain each point, nearest centre first, or those whose surfaces are nearest. */
  points<
    Mode extends PointMode = "hits",
    Field extends PointField = "id" | (Mode extends "nearest" ? "gap" : "distance"),
    Group extends number = never,
    D extends Dtype = "f64",
  >(
    name: string,
    points: Points | MadeProbes,
    options?: QueryOptions<Mode, Field, Group, D> & SplitOptions & SetOptions,
  ): Promise<Results<Mode, Field, Group, D, "points">>;

  /** Reads the query log, newest first. */
  queries(options?: LogFilters & CallOptions): Promise<LoggedQuery[]>;
  /** Reads one row of the query log. */
  query(id: number, options?: CallOptions): Promise<LoggedQuery>;
  devices(options?: CallOptions): Promise<Device[]>;
  /** Whether the daemon answers at all. */
  healthy(options?: CallOptions): Promise<boolean>;
  /** Whether the daemon can serve queries. */
  ready(options?: CallOptions): Promise<boolean>;
  /** The daemon's metrics, in Prometheus's text format. */
  metrics(options?: CallOptions): Promise<string>;
  /** The daemon's OpenAPI document. */
  openapi(options?: CallOptions): Promise<Record<string, any>>;
}

export interface ClientOptions {
  key?: string;
  /** Stands for this client in the daemon's log. */
  name?: string;
  /** Sends the requests in place of the global `fetch`. */
  fetch?: (url: URL, request: RequestInit) => Promise<Response>;
}

export interface CallOptions {
  signal?: AbortSignal;
}

export interface SetOptions extends CallOptions {
  /** The version that the set must have. */
  ifMatch?: number;
}

/** A request that the daemon refused, or that got no answer. The message is the daemon's `detail`. */
export class RaysphereError extends Error {
  constructor(message: string, facts: ErrorFacts);
  /** The HTTP status, or 0 if no answer came. */
  status: number;
  /** The daemon's error code; or `unreachable`; or `http_error` if something else answered, such as a proxy. */
  code: string;
  /** Seconds to wait before trying again, if the daemon asks for that. */
  retryAfter: number | undefined;
  /** The daemon's option that was exceeded, such as `--max-hits`. */
  limit: string | undefined;
  /** The query or row at fault, counted from 0. */
  index: number | undefined;
}

export type ErrorFacts = Pick<RaysphereError, "status" | "code"> &
  Partial<Pick<RaysphereError, "retryAfter" | "limit" | "index">> & { cause?: unknown };

// Sets

export interface Spheres {
  /** x, y, z and radius. */
  spheres: Reals;
  /** The row number by default. */
  ids?: Integers;
  /** 32-bit masks, signed or not; 1 by default. */
  layers?: Integers;
  /** 1 by default. */
  weights?: Reals;
  /** By name, one number for each sphere. */
  channels?: Record<string, Reals>;
}

/** These need the option `radius` or `neighbours`. */
export interface Centres extends Omit<Spheres, "spheres"> {
  /** x, y and z. */
  centres: Reals;
}

/** Without `spheres` or `delete`, the arrays follow `ids`, or else cover the whole set in its order. */
export interface Changes extends Partial<Spheres> {
  delete?: Integers;
  dropChannels?: readonly string[];
}

export interface Recipe {
  count: number;
  /** One for all, or the least and the greatest. */
  radius: number | readonly number[];
  seed?: number;
  /** The low and high corners of the box of centres; the unit cube by default. */
  bounds?: readonly Vector[];
}

export type FileContents = string | Blob | ArrayBuffer | ArrayBufferView;

export type PatchOptions = SetOptions & Pick<Changes, "dropChannels">;

export interface PutOptions extends SetOptions {
  period?: Vector;
  /** In its place, any three edges by which space repeats. Zeros leave a direction open. */
  cell?: readonly Vector[];
  /** Makes each radius the distance to this nearest other centre, from the 1st to the 256th. */
  neighbours?: number;
  durable?: boolean;
  /** Creates the set, and never replaces one. */
  ifNoneMatch?: "*";
}

export interface UploadOptions extends PutOptions {
  format?: "table" | "json" | "safetensors";
  /** A table's columns in order, or their headers by role, as in `{ r: "Rvir" }`. */
  columns?: readonly string[] | Record<string, string>;
  /** The headers of the columns to keep as channels, each alone or as `name:header`. */
  channels?: readonly string[];
  /** For every row of a table. */
  radius?: number;
  /** Multiplies a table's radii. */
  radiusFactor?: number;
}

export interface SetInfo {
  name: string;
  count: number;
  version: number;
  /** The low and high corners, radii included. Null if empty or not resident. */
  bounds: number[][] | null;
  /** Null if the set is open, or its cell tilted. */
  period: number[] | null;
  cell: number[][] | null;
  /** Sorted by name. */
  channels: string[];
  durable: boolean;
  resident: boolean;
  deviceBytes: number;
}

export type WriteTiming = Record<"queue" | "upload" | "build" | "store" | "total", number>;

export interface WrittenSet extends SetInfo {
  timingMs: WriteTiming;
  skippedLines?: number;
}

export interface SetVersion {
  set: string;
  version: number;
}

export interface StoredSpheres extends SetVersion, Record<"spheres" | "ids" | "layers" | "weights", Float64Array> {
  /** Null if the set is open, or its cell tilted. */
  period: number[] | null;
  cell: number[][] | null;
  channels: Record<string, Float64Array>;
  /** The same data, with plain arrays for typed ones. `JSON.stringify` calls this. */
  toJSON(): Record<string, unknown>;
}

// Probes

/** Each is one value for all queries, or an array with one for each. */
export interface PerQuery {
  /** Thickens a ray, or makes a point a ball. */
  radius?: number | Reals;
  /** An id to ignore, or -1. */
  exclude?: number | bigint | Integers;
}

export interface Points extends PerQuery {
  points: Vectors;
  /** The largest gap, for `nearest`. */
  maxDistance?: number | Reals;
}

/** One row of `origins`, `directions` or `ends` serves all rays. */
export interface Rays extends PerQuery {
  origins: Vectors;
  /** Of any non-zero length. Give these or `ends`. */
  directions?: Vectors;
  ends?: Vectors;
  minDistance?: number | Reals;
  maxDistance?: number | Reals;
}

/** Asks only for some of the probes. */
export interface Stretch {
  first?: number;
  count?: number;
}

export interface GridOptions extends Stretch {
  /** Rays start at the points, and run this way. */
  direction?: Vector;
  /** Rays start here, and run on through the points. */
  eye?: Vector;
  /** The rays' `maxDistance`, unless the query gives another. */
  depth?: number;
}

export interface ImageOptions {
  centre: Vector | number;
  direction: Vector;
  /** The image's rows run from this side down. */
  up: Vector;
  width: number;
  /** The rays' length, half of it before the centre. */
  depth: number;
  /** Rows and columns of square pixels. */
  shape: Shape;
}

export interface CameraOptions {
  eye: Vector;
  /** What the middle of the picture shows. */
  target: Vector;
  /** The picture's rows run from this side down. By default +z. */
  up?: Vector;
  /** The angle from the top edge of the picture to the bottom edge, in degrees. */
  fov: number;
  /** Rows and columns of square pixels. */
  shape: Shape;
}

/** The HTTP API's `grid`. */
export interface GridDescription extends GridOptions {
  origin: Vector;
  steps: readonly Vector[];
  shape: readonly number[];
}

export interface Grid extends GridDescription {}

/** The points origin + i steps[0] + j steps[1] + k steps[2], or a ray for each, made on the device. */
export class Grid {
  constructor(origin: Vector, steps: readonly Vector[], shape: Shape, options?: GridOptions);
  /** The cells of the box between two corners, by x, y and z. Sums are means over them. */
  static box(low: Vector | number, high: Vector | number, shape: Shape): Grid;
  /** Square pixels, seen along parallel rays. Sums are means over the pixels. For `points`, a slice through `centre`. */
  static image(options: ImageOptions): Grid;
  /** A perspective view: a ray from `eye` through the centre of each pixel, with row 0 on top. */
  static camera(options: CameraOptions): Grid;
  origin: number[];
  steps: number[][];
  shape: number[];
  /** The area between the two steps. A map's total times this is the mass in view. */
  get pixelArea(): number;
}

export interface SurfacesOptions extends Stretch {
  /** Added to each sphere's radius. */
  offset?: number;
  /** For rays. */
  seed?: number;
}

export interface Surfaces extends SurfacesOptions {}

/** Probes on each sphere of the set, in its order, made on the device. Each excludes its own sphere. */
export class Surfaces {
  constructor(samples: number, options?: SurfacesOptions);
  samples: number;
}

export type MadeProbes =
  | GridDescription
  | Surfaces
  | ({ grid: GridDescription } & PerQuery)
  | ({ surfaces: Surfaces } & Pick<PerQuery, "radius">);

// Queries

export type PointMode = "hits" | "count" | "any" | "sum" | "nearest" | "probes";
export type RayMode = Exclude<PointMode, "nearest"> | "intervals" | "covered" | "transfer" | "spectrum" | "paths";
export type PointField = "id" | "row" | "distance" | "sphere" | "image" | "term" | "gap";
export type RayField = Exclude<keyof Hit, "gap">;
export type Profile =
  | "uniform"
  | "top_hat"
  | "cubic_spline"
  | "quartic_spline"
  | "quintic_spline"
  | "wendland_c2"
  | "wendland_c4"
  | "wendland_c6";

export interface QueryOptions<
  Mode extends RayMode | PointMode,
  Field extends keyof Hit,
  Group extends number = number,
  D extends Dtype = Dtype,
> extends PerQuery {
  mode?: Mode;
  fields?: readonly Field[];
  limit?: number;
  method?: "auto" | "flat" | "tree";
  /** A 32-bit mask, signed or not. */
  layers?: number;
  /** Where rays end, or the largest gap for `nearest`. May be Infinity. */
  maxDistance?: number | Reals;
  profile?: Profile;
  /** Sums each of these in place of the weight, on a last axis. */
  channels?: readonly string[];
  /** Whether a sum is the mean over each pixel or cell, as for `Grid.image` and `Grid.box`, or the value at its centre. */
  sampling?: "centre" | "area";
  /** Adds up this many consecutive results. */
  group?: Group;
  dtype?: D;
}

export interface RangeOptions {
  minDistance?: number | Reals;
  maxDistance?: number | Reals;
  inside?: "hit" | "skip";
}

export interface RayOptions extends RangeOptions {
  bins?: number;
  edges?: readonly number[] | RealColumn;
  /** For `transfer`, which needs it: a channel for each band, or one for all. Its sum is the optical depth. */
  absorption?: readonly string[];
  /** For `transfer`: a channel for each band, whose light the absorption dims. */
  emission?: readonly string[];
  /** For `transfer`: an optical depth, whose distance is then the result's `depth`. */
  tau?: number;
  /** For `spectrum` with `bins`: the lowest and the highest velocity. `edges` are velocities there too. */
  span?: readonly number[];
  /** For `spectrum`: three channels, whose part along the ray counts, or one that counts as it is. */
  velocity?: readonly string[];
  /** For `spectrum`: b in exp(-(v/b)^2), as a number or a channel's name. By default 0, a sharp line. */
  width?: number | string;
  /** For `spectrum`: added to the velocity for each unit of distance from the ray's origin. */
  hubble?: number;
  /** For `spectrum`: whether what passes one end of the bins comes in at the other. */
  wrap?: boolean;
}

export type PathsPer = "ray" | "sphere" | "pair";

export interface PathOptions<
  Per extends PathsPer = PathsPer,
  Field extends keyof Path = keyof Path,
  D extends Dtype = Dtype,
>
  extends PerQuery, Pick<QueryOptions<"paths", never, never, D>, "method" | "layers" | "dtype"> {
  mode: "paths";
  /** The chance of ending on a sphere: a number, or a channel's name. 1 by default. */
  absorptivity?: number | string;
  /** Likewise, the chance that a reflection is a mirror's and not diffuse. 0 by default. */
  specular?: number | string;
  /** The most reflections, 10,000 by default. */
  bounces?: number;
  /** The length of the whole path, endless by default. */
  maxDistance?: number | Reals;
  /** A path depends only on this, its ray and its index. */
  seed?: number;
  /** The index of the first ray that is sent. Made rays have their own. */
  first?: number;
  /** "pair" needs whole spheres of `Surfaces`. */
  per?: Per;
  fields?: readonly Field[];
}

/** For a grid or surfaces. */
export interface SplitOptions {
  /** The most probes in one request. */
  batchSize?: number;
  /** Called after each request, with numbers of probes. */
  onProgress?: (done: number, total: number) => void;
}

export interface Hit {
  id: number;
  /** The sphere's place in the set, and so in the arrays that made it. */
  row: number;
  distance: number;
  exit: number;
  sphere: number[];
  position: number[];
  normal: number[];
  approach: number;
  impact: number;
  image: number[];
  term: number;
  gap: number;
}

/** Iterating gives the item of each query in turn. */
export interface Items<Item> extends Iterable<Item> {
  /** A query's item, by the query's number or by its place in `shape`. */
  at(...index: number[]): Item;
}

/** These fields are whole numbers, which `dtype` leaves alone. */
export type WholeField = "id" | "row" | "image";

/** One list for each query: rows `offsets[i]` to `offsets[i + 1]` of a flat column for each field. */
export type Lists<Field extends keyof Hit, D extends Dtype = Dtype> = {
  [Name in Field]: Name extends WholeField ? Float64Array : RealColumn<D>;
} & Items<Pick<Hit, Field>[]> & {
    offsets: Float64Array;
    /** The number of queries. */
    length: number;
  };

export type Nested = number | Nested[];

/** One flat column, whose last axis runs fastest. Iterating gives its numbers in that order. */
export interface Values extends Iterable<number> {
  /** All the numbers, in nested arrays by `shape`. */
  at<Arrays extends Nested[] = Nested[]>(): Arrays;
  /** The number at a place in `shape`. Fewer indices give the nested arrays there, as in `at<number[]>(row)`. */
  at<Value extends Nested = number>(...index: number[]): Value;
}

export type ProbeColumn = "points" | "origins" | "directions";

/** Made probes, in the arrays that a query takes. Only those of `Surfaces` have `exclude`. */
export type Probes<Column extends ProbeColumn, D extends Dtype = Dtype> = Record<Column, RealColumn<D>> & {
  exclude?: Float64Array;
} & Items<Record<Column, number[]> & { exclude?: number }>;

/** Light through gas. Each flat column has a row for each place in `shape`. */
export interface Transfer<D extends Dtype = Dtype> extends Items<{
  transmission: number[];
  intensity?: number[];
  depth?: number;
}> {
  /** exp(-tau) through the whole range, for each `absorption`. */
  transmission: RealColumn<D>;
  /** The light that reaches the start of the range, for each `emission`. */
  intensity?: RealColumn<D>;
  /** Where the first absorption reaches `tau`, or Infinity. */
  depth?: RealColumn<D>;
}

export interface Path {
  /** 0 absorbed, 1 escaped, 2 unfinished, 3 buried. */
  fate: number;
  /** The sphere that absorbed it, or -1. */
  id: number;
  bounces: number;
  /** Flown, up to `position`. */
  distance: number;
  /** Where it ended or, if it escaped, where its last flight began. */
  position: number[];
  /** Of its last flight, of length 1. */
  direction: number[];
}

/** A flat column for each field, with a row for each place in `shape`. */
export type Paths<Field extends keyof Path = keyof Path, D extends Dtype = Dtype> = {
  [Name in Field]: Name extends "fate" | "id" | "bounces" ? Float64Array : RealColumn<D>;
} & Items<Pick<Path, Field>>;

/** How many paths ended in each way. `at(row)` and iteration give what the spheres absorbed. */
export interface Tally extends Values {
  /** For each sphere, in the set's order. */
  absorbed: Float64Array;
  /** For x, y and z in turn: the escapes whose direction is negative there, and the others. */
  escaped: Float64Array;
  /** One number each. */
  unfinished: Float64Array;
  buried: Float64Array;
}

/** A sparse matrix: source i has `count[j]` paths absorbed by `row[j]`, for j from `offsets[i]` up to `offsets[i + 1]`. */
export interface Pairs extends Items<{ row: number; count: number }[]> {
  offsets: Float64Array;
  row: Float64Array;
  count: Float64Array;
  /** One number for each source. */
  escaped: Float64Array;
  unfinished: Float64Array;
  buried: Float64Array;
  /** The number of sources. */
  length: number;
}

export interface ResultsByMode<
  Field extends keyof Hit,
  Group extends number = never,
  D extends Dtype = "f64",
  Column extends ProbeColumn = ProbeColumn,
> {
  hits: Lists<Field, D>;
  nearest: Lists<Field, D>;
  intervals: Lists<"distance" | "exit", D>;
  count: Values & { count: Float64Array };
  /** With `group`, how many were true. */
  any: Values & { any: [Group] extends [never] ? Uint8Array : Float64Array };
  sum: Values & { sum: RealColumn<D> };
  spectrum: Values & { spectrum: RealColumn<D> };
  covered: Values & { covered: RealColumn<D> };
  probes: Probes<Column, D>;
  transfer: Transfer<D>;
}

export type QueryTiming = Record<"queue" | "upload" | "compute" | "download" | "total", number>;

export interface ReplyHead extends SetVersion {
  /** Of the first request, if there were several. */
  queryId: number;
  method: "flat" | "tree";
  timingMs: QueryTiming;
  /** The axes of a whole grid after grouping, or else the number of results; then those of bins and channels. */
  shape: number[];
  /** The same data, with plain arrays for typed ones. `JSON.stringify` calls this. */
  toJSON(): Record<string, unknown>;
}

export type Results<
  Mode extends keyof ResultsByMode<never>,
  Field extends keyof Hit,
  Group extends number = never,
  D extends Dtype = "f64",
  Column extends ProbeColumn = ProbeColumn,
> = ReplyHead & ResultsByMode<Field, Group, D, Column>[Mode];

/** Gives `at`, iteration and `toJSON` back to a result that lost them in `structuredClone`, `postMessage` or JSON. */
export function revive<Result extends ReplyHead>(copy: Result): Result;

// The log and the service

export interface LogFilters {
  set?: string;
  limit?: number;
  /** An id. */
  before?: number;
  since?: Date | string;
  until?: Date | string;
  status?: number;
  minMs?: number;
  client?: string;
  notClient?: string;
}

export interface LoggedQuery {
  id: number;
  time: string;
  set: string;
  version: number | null;
  kind: "rays" | "points";
  mode: RayMode | PointMode | null;
  method: "auto" | "flat" | "tree" | null;
  queryCount: number;
  hitCount: number;
  status: number;
  /** Of a failure. */
  code: string | null;
  timingMs: QueryTiming;
  /** The address that asked. */
  peer: string | null;
  /** The client's name, else its User-Agent. */
  client: string | null;
  /** Those that were given, as the HTTP API spells them. */
  options: Record<string, unknown> | null;
  /** The body if it was short JSON, else null. */
  request: unknown;
}

export interface Device {
  index: number;
  name: string;
  platform: string;
  driver: string;
  version: string;
  type: "gpu" | "cpu" | "other";
  memoryBytes: number;
  computeUnits: number;
  usable: boolean;
  selected: boolean;
}
