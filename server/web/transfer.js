// A stand-in for `fetch` that tells how much of a body has left, which over HTTP/1.1 only XMLHttpRequest can.

/**
 * For requests whose replies are text.
 * @param {URL} url
 * @param {RequestInit} request
 * @param {(share: number) => void} onProgress Gets 1 when all has left.
 * @returns {Promise<Response>}
 */
export const fetchReporting = (url, { method = "GET", headers, body, signal }, onProgress) =>
  new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(method, url);
    new Headers(headers).forEach((value, name) => request.setRequestHeader(name, value));
    request.upload.addEventListener("progress", ({ loaded, total }) => total && onProgress(loaded / total));
    request.addEventListener("load", () => {
      const type = request.getResponseHeader("Content-Type") ?? "";
      resolve(new Response(request.responseText, { status: request.status, headers: { "Content-Type": type } }));
    });
    request.addEventListener("error", () => reject(new TypeError("the connection failed")));
    request.addEventListener("abort", () => reject(signal?.reason));
    signal?.addEventListener("abort", () => request.abort());
    request.send(/** @type {XMLHttpRequestBodyInit} */ (body));
  });
