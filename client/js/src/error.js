// The error that a failed request rejects with.

/** A request that the daemon refused, or that got no answer. The message is the daemon's `detail`. */
export class RaysphereError extends Error {
  /**
   * @param {string} message
   * @param {{ status: number, code: string, retryAfter?: number, cause?: unknown }} facts
   */
  constructor(message, { status, code, retryAfter, ...options }) {
    super(message, options);
    this.name = "RaysphereError";
    /** The HTTP status, or 0 if no answer came. */
    this.status = status;
    /** The daemon's error code; or `unreachable`; or `http_error` if something else answered, such as a proxy. */
    this.code = code;
    /** Seconds to wait before trying again, if the daemon asks for that. */
    this.retryAfter = retryAfter;
  }
}

/** @param {Response} response */
export async function errorFromResponse(response) {
  const { status, headers, url } = response;
  const body = await response.text();
  const { code, detail } = headers.get("Content-Type")?.startsWith("application/problem+json")
    ? JSON.parse(body)
    : { code: "http_error", detail: `${url} answered with status ${status}` };
  return new RaysphereError(detail, { status, code, retryAfter: Number(headers.get("Retry-After")) || undefined });
}
