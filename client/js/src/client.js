// One method for each route of the daemon, on `fetch`.
import { errorFromResponse, RaysphereError } from "./error.js";
import { camelCaseKeys, decodeResults, decodeSpheres, encodeArrays, encodeParameters } from "./wire.js";

/** @import * as T from "./types.js" */

const MEDIA_TYPES = { table: "text/plain", json: "application/json", safetensors: "application/x-safetensors" };

/** @param {string} name */
const setPath = (name) => `v1/sets/${encodeURIComponent(name)}`;

/** A connection to one raysphere daemon. */
export class Client {
  #url;
  #key;

  /**
   * @param {string | URL} [url]
   * @param {{ key?: string }} [options]
   */
  constructor(url = "http://127.0.0.1:8470", { key } = {}) {
    if (!/^https?:\/\//i.test(String(url))) throw new TypeError(`"${url}" must start with http:// or https://`);
    this.#url = new URL(String(url).replace(/\/?$/, "/"));
    this.#key = key;
  }

  /**
   * Creates or replaces a set.
   * @param {string} name
   * @param {T.Spheres} spheres
   * @param {T.PutOptions} [options]
   * @returns {Promise<T.WrittenSet>}
   */
  async put(name, spheres, options) {
    return this.upload(name, encodeArrays(spheres), { ...options, format: "safetensors" });
  }

  /**
   * Creates or replaces a set with uniform random spheres, made on the device.
   * @param {string} name
   * @param {T.Recipe} recipe
   * @param {T.PutOptions} [options]
   * @returns {Promise<T.WrittenSet>}
   */
  async generate(name, recipe, options) {
    return this.upload(name, JSON.stringify({ generate: recipe }), { ...options, format: "json" });
  }

  /**
   * Creates or replaces a set from the contents of a file, by default a text table.
   * @param {string} name
   * @param {string | Blob | ArrayBuffer | ArrayBufferView} contents
   * @param {T.UploadOptions} [options]
   * @returns {Promise<T.WrittenSet>}
   */
  async upload(name, contents, { format = "table", ...options } = {}) {
    if (!Object.hasOwn(MEDIA_TYPES, format)) throw new TypeError("format must be table, json or safetensors");
    const body = /** @type {BodyInit} */ (contents);
    return this.#json(setPath(name), options, { method: "PUT", body, type: MEDIA_TYPES[format] });
  }

  /**
   * Inserts, overwrites and deletes spheres by id, all at once.
   * @param {string} name
   * @param {T.Changes} changes
   * @param {T.SetOptions} [options]
   * @returns {Promise<T.WrittenSet>}
   */
  async patch(name, changes, options) {
    const body = encodeArrays(changes);
    return this.#json(setPath(name), options, { method: "PATCH", body, type: MEDIA_TYPES.safetensors });
  }

  /**
   * @param {string} name
   * @param {T.SetOptions} [options]
   */
  async delete(name, options) {
    await this.#send(setPath(name), options, { method: "DELETE" });
  }

  /**
   * @param {T.CallOptions} [options]
   * @returns {Promise<T.SetInfo[]>}
   */
  async sets(options) {
    return (await this.#json("v1/sets", options)).sets.map(camelCaseKeys);
  }

  /**
   * @param {string} name
   * @param {T.SetOptions} [options]
   * @returns {Promise<T.SetInfo>}
   */
  async describe(name, options) {
    return this.#json(setPath(name), options);
  }

  /**
   * Reads a set back in id order, bit for bit.
   * @param {string} name
   * @param {T.SetOptions & { offset?: number, limit?: number }} [options]
   * @returns {Promise<T.StoredSpheres>}
   */
  async spheres(name, options) {
    return decodeSpheres(await this.#send(`${setPath(name)}/spheres`, options, { accept: MEDIA_TYPES.safetensors }));
  }

  /**
   * Finds the spheres that each ray hits, in order of distance.
   * @template {T.RayMode} [Mode="hits"]
   * @template {T.RayField} [Field="id" | "distance" | "exit"]
   * @param {string} name
   * @param {T.Rays} rays
   * @param {T.QueryOptions<Mode, Field> & T.RangeOptions & T.SetOptions} [options]
   * @returns {Promise<T.Results<Mode, Field>>}
   */
  async rays(name, rays, options) {
    return this.#search(`${setPath(name)}/rays`, rays, options);
  }

  /**
   * Finds the spheres that contain each point, nearest centre first.
   * @template {T.PointMode} [Mode="hits"]
   * @template {T.PointField} [Field="id" | "distance"]
   * @param {string} name
   * @param {T.Points} points
   * @param {T.QueryOptions<Mode, Field> & T.SetOptions} [options]
   * @returns {Promise<T.Results<Mode, Field>>}
   */
  async points(name, points, options) {
    return this.#search(`${setPath(name)}/points`, points, options);
  }

  /**
   * Reads the query log, newest first.
   * @param {T.CallOptions & { set?: string, limit?: number, before?: number }} [options]
   * @returns {Promise<T.LoggedQuery[]>}
   */
  async queries(options) {
    return (await this.#json("v1/queries", options)).queries.map(camelCaseKeys);
  }

  /**
   * Reads one row of the query log.
   * @param {number} id
   * @param {T.CallOptions} [options]
   * @returns {Promise<T.LoggedQuery>}
   */
  async query(id, options) {
    return this.#json(`v1/queries/${encodeURIComponent(id)}`, options);
  }

  /**
   * @param {T.CallOptions} [options]
   * @returns {Promise<T.Device[]>}
   */
  async devices(options) {
    return (await this.#json("v1/devices", options)).devices.map(camelCaseKeys);
  }

  /**
   * Whether the daemon answers at all.
   * @param {T.CallOptions} [options]
   */
  async healthy(options) {
    return this.#probe("healthz", options);
  }

  /**
   * Whether the daemon can serve queries.
   * @param {T.CallOptions} [options]
   */
  async ready(options) {
    return this.#probe("readyz", options);
  }

  /**
   * The daemon's metrics, in Prometheus's text format.
   * @param {T.CallOptions} [options]
   */
  async metrics(options) {
    return new TextDecoder().decode(await this.#send("metrics", options));
  }

  /**
   * The daemon's OpenAPI document.
   * @param {T.CallOptions} [options]
   * @returns {Promise<Record<string, any>>}
   */
  async openapi(options) {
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
   * @param {string} path
   * @param {T.Rays | T.Points} probes
   * @param {T.SetOptions} [options]
   */
  async #search(path, probes, options) {
    const type = MEDIA_TYPES.safetensors;
    const body = encodeArrays(probes);
    return decodeResults(await this.#send(path, options, { method: "POST", body, type, accept: type }));
  }

  /**
   * @param {string} path
   * @param {T.SetOptions} [options]
   * @param {{ method: string, body: BodyInit, type: string }} [message]
   */
  async #json(path, options, message) {
    return camelCaseKeys(JSON.parse(new TextDecoder().decode(await this.#send(path, options, message))));
  }

  /**
   * Returns the body of a successful reply.
   * @param {string} path
   * @param {T.SetOptions} [options] All but `signal` and `ifMatch` become URL parameters.
   * @param {{ method?: string, body?: BodyInit, type?: string, accept?: string }} [message]
   */
  async #send(path, { signal, ifMatch, ...parameters } = {}, { method, body, type, accept } = {}) {
    const url = new URL(path, this.#url);
    url.search = encodeParameters(parameters);
    const headers = new Headers();
    if (type) headers.set("Content-Type", type);
    if (accept) headers.set("Accept", accept);
    if (this.#key) headers.set("Authorization", `Bearer ${this.#key}`);
    if (ifMatch !== undefined) headers.set("If-Match", `"${ifMatch}"`);

    try {
      const response = await fetch(url, { method, headers, body, signal, cache: "no-store" });
      if (!response.ok) throw await errorFromResponse(response);
      return await response.arrayBuffer();
    } catch (cause) {
      // A TypeError is how fetch reports a connection that failed or broke.
      if (signal?.aborted || !(cause instanceof TypeError)) throw cause;
      throw new RaysphereError(`no answer from ${this.#url}`, { status: 0, code: "unreachable", cause });
    }
  }
}
