// One method for each route of the daemon, on `fetch`.
import { refuseUnknown, unpackXyz } from "./arguments.js";
import { errorFromResponse, RaysphereError } from "./error.js";
import { madeProbes, sentProbes, shapeOf } from "./probes.js";
import { joinResults, storedSpheres } from "./results.js";
import { askInParts } from "./splitting.js";
import { decodeTensors } from "./tensors.js";
import {
  camelCaseKeys,
  encodeArrays,
  encodeJson,
  encodeParameters,
  headerText,
  queryOptions,
  requireNamed,
  withRadii,
} from "./wire.js";

/** @import * as T from "./index.js" */
/** @import { Ask } from "./splitting.js" */

/** @typedef {{ method?: string, body?: BodyInit, type?: string, accept?: string }} Message */

const MEDIA_TYPES = { table: "text/plain", json: "application/json", safetensors: "application/x-safetensors" };

/** @param {string} name */
const setPath = (name) => `v1/sets/${encodeURIComponent(name)}`;

/**
 * The daemon's address with a slash at its end. A path is resolved against the page, as `fetch` would.
 * @param {string | URL} url
 */
function baseUrl(url) {
  const text = String(url).replace(/\/?$/, "/");
  const page = globalThis.document?.baseURI ?? globalThis.location?.href;
  if (/^https?:\/\//i.test(text)) return new URL(text);
  if (page && /^\.{0,2}\//.test(text)) return new URL(text, page);
  throw new TypeError(`"${url}" must start with http:// or https://, or in a browser with / or ./`);
}

/** @implements {T.Client} */
export class Client {
  #url;
  #key;
  #name;
  #fetch;

  /**
   * @param {string | URL} [url]
   * @param {T.ClientOptions} [options]
   */
  constructor(url = "http://127.0.0.1:8470", options = {}) {
    refuseUnknown("Client", options, ["key", "name", "fetch"]);
    const { key, name, fetch } = options;
    this.#url = baseUrl(url);
    this.#key = key;
    this.#name = name;
    this.#fetch = fetch;
  }

  /** @type {T.Client["put"]} */
  async put(name, spheres, options) {
    const { radius, ...rest } = options ?? {};
    const arrays = withRadii(spheres, radius, rest.neighbours);
    return this.upload(name, encodeArrays(arrays), { ...rest, format: "safetensors" });
  }

  /** @type {T.Client["generate"]} */
  async generate(name, recipe, options) {
    const radius = typeof recipe.radius === "number" ? [recipe.radius, recipe.radius] : recipe.radius;
    return this.upload(name, encodeJson({ generate: { ...recipe, radius } }), { ...options, format: "json" });
  }

  /** @type {T.Client["upload"]} */
  async upload(name, contents, { format = "table", ...options } = {}) {
    if (!Object.hasOwn(MEDIA_TYPES, format)) throw new TypeError("format must be table, json or safetensors");
    const body = /** @type {BodyInit} */ (contents);
    const parameters = {
      ...options,
      period: unpackXyz(options.period),
      cell: options.cell && Array.from(options.cell, unpackXyz),
    };
    return this.#json(setPath(name), parameters, { method: "PUT", body, type: MEDIA_TYPES[format] });
  }

  /** @type {T.Client["patch"]} */
  async patch(name, changes, options) {
    const { dropChannels = options?.dropChannels, ...arrays } = changes;
    const parameters = { ...options, dropChannels: dropChannels?.length ? dropChannels : undefined };
    const body = encodeArrays(arrays);
    return this.#json(setPath(name), parameters, { method: "PATCH", body, type: MEDIA_TYPES.safetensors });
  }

  /** @type {T.Client["delete"]} */
  async delete(name, options) {
    await this.#send(setPath(name), options, { method: "DELETE" });
  }

  /** @type {T.Client["sets"]} */
  async sets(options) {
    return (await this.#json("v1/sets", options)).sets.map(camelCaseKeys);
  }

  /** @type {T.Client["describe"]} */
  async describe(name, options) {
    return this.#json(setPath(name), options);
  }

  /** @type {T.Client["spheres"]} */
  async spheres(name, options) {
    return storedSpheres(await this.#tensors(`${setPath(name)}/spheres`, options));
  }

  /**
   * @param {string} name
   * @param {T.Rays | T.MadeProbes} rays
   * @param {T.SetOptions & T.SplitOptions} [options]
   * @returns {Promise<any>} As the overloads of `T.Client` say.
   */
  async rays(name, rays, options) {
    return this.#search(name, "rays", rays, options);
  }

  /** @type {T.Client["points"]} */
  async points(name, points, options) {
    return this.#search(name, "points", points, options);
  }

  /** @type {T.Client["queries"]} */
  async queries(options) {
    return (await this.#json("v1/queries", options)).queries.map(camelCaseKeys);
  }

  /** @type {T.Client["query"]} */
  async query(id, options) {
    return this.#json(`v1/queries/${encodeURIComponent(id)}`, options);
  }

  /** @type {T.Client["devices"]} */
  async devices(options) {
    return (await this.#json("v1/devices", options)).devices.map(camelCaseKeys);
  }

  /** @type {T.Client["healthy"]} */
  async healthy(options = {}) {
    refuseUnknown("healthy", options, ["signal"]);
    return this.#probe("healthz", options);
  }

  /** @type {T.Client["ready"]} */
  async ready(options = {}) {
    refuseUnknown("ready", options, ["signal"]);
    return this.#probe("readyz", options);
  }

  /** @type {T.Client["metrics"]} */
  async metrics(options = {}) {
    refuseUnknown("metrics", options, ["signal"]);
    return new TextDecoder().decode(await this.#send("metrics", options));
  }

  /** @type {T.Client["openapi"]} */
  async openapi(options = {}) {
    refuseUnknown("openapi", options, ["signal"]);
    return this.#json("openapi.json", options);
  }

  /**
   * @param {string} path
   * @param {T.CallOptions} [options]
   */
  async #probe(path, options) {
    try {
      await this.#send(path, options);
      return true;
    } catch (error) {
      if (error instanceof RaysphereError && (error.status === 0 || error.status >= 500)) return false;
      throw error;
    }
  }

  /**
   * @param {string} name
   * @param {"rays" | "points"} kind
   * @param {object} probes
   * @param {T.SetOptions & T.SplitOptions} [options]
   */
  async #search(name, kind, probes, { signal, ifMatch, batchSize, onProgress, ...options } = {}) {
    const path = `${setPath(name)}/${kind}`;
    requireNamed(probes);
    const made = madeProbes(kind, probes, options);
    if (!made) {
      if (batchSize ?? onProgress) throw new TypeError("batchSize and onProgress are for a grid or surfaces");
      const sent = sentProbes(probes, options);
      const message = { method: "POST", body: encodeArrays(sent.arrays), type: MEDIA_TYPES.safetensors };
      return joinResults([await this.#tensors(path, { ...queryOptions(sent.options), signal, ifMatch }, message)]);
    }

    /** @type {Ask} */
    const ask = (body, version = ifMatch) => {
      const message = { method: "POST", body: encodeJson(queryOptions(body)), type: MEDIA_TYPES.json };
      return this.#tensors(path, { signal, ifMatch: version }, message);
    };
    const set = made.key === "surfaces" ? await this.describe(name, { signal, ifMatch }) : undefined;
    const replies = await askInParts(ask, made, set, { batchSize, onProgress });
    return joinResults(replies, (length) => shapeOf(made, length));
  }

  /**
   * @param {string} path
   * @param {T.SetOptions} [options]
   * @param {Message} [message]
   */
  async #tensors(path, options, message) {
    return decodeTensors(await this.#send(path, options, { ...message, accept: MEDIA_TYPES.safetensors }));
  }

  /**
   * @param {string} path
   * @param {T.SetOptions} [options]
   * @param {Message} [message]
   */
  async #json(path, options, message) {
    return camelCaseKeys(JSON.parse(new TextDecoder().decode(await this.#send(path, options, message))));
  }

  /**
   * Returns the body of a successful reply.
   * @param {string} path
   * @param {T.PutOptions} [options] All but `signal`, `ifMatch` and `ifNoneMatch` become URL parameters.
   * @param {Message} [message]
   */
  async #send(path, { signal, ifMatch, ifNoneMatch, ...parameters } = {}, { method, body, type, accept } = {}) {
    const url = new URL(path, this.#url);
    url.search = encodeParameters(parameters);
    const headers = new Headers();
    if (type) headers.set("Content-Type", type);
    if (accept) headers.set("Accept", accept);
    if (this.#key) headers.set("Authorization", `Bearer ${this.#key}`);
    if (this.#name) headers.set("X-Client-Name", headerText(this.#name));
    if (ifMatch !== undefined) headers.set("If-Match", `"${ifMatch}"`);
    if (ifNoneMatch) headers.set("If-None-Match", ifNoneMatch);

    try {
      const response = await (this.#fetch ?? fetch)(url, { method, headers, body, signal, cache: "no-store" });
      if (!response.ok) throw await errorFromResponse(response, url);
      return await response.arrayBuffer();
    } catch (cause) {
      // A TypeError is how fetch reports a connection that failed or broke.
      if (signal?.aborted || !(cause instanceof TypeError)) throw cause;
      throw new RaysphereError(`no answer from ${this.#url}`, { status: 0, code: "unreachable", cause });
    }
  }
}
