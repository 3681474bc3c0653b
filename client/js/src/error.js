// The error that a failed request rejects with.

/** @import * as T from "./index.js" */

/** @implements {T.RaysphereError} */
export class RaysphereError extends Error {
  /**
   * @param {string} message
   * @param {T.ErrorFacts} facts
   */
  constructor(message, { status, code, retryAfter, limit, index, ...options }) {
    super(message, options);
    this.name = "RaysphereError";
    this.status = status;
    this.code = code;
    this.retryAfter = retryAfter;
    this.limit = limit;
    this.index = index;
  }
}

/**
 * @param {Response} response
 * @param {URL} url
 */
export async function errorFromResponse(response, url) {
  const { status, headers } = response;
  const body = await response.text();
  const { code, detail, limit, index } = headers.get("Content-Type")?.startsWith("application/problem+json")
    ? JSON.parse(body)
    : /** @type {any} */ ({ code: "http_error", detail: `${url} answered with status ${status}` });
  const retryAfter = Number(headers.get("Retry-After")) || undefined;
  return new RaysphereError(detail, { status, code, retryAfter, limit, index });
}
