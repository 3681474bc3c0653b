// Shows whether the page's key may write.
import { RaysphereError } from "/client/index.js";
import { byId, find } from "./dom.js";
import { client, currentKey } from "./session.js";

/**
 * No route tells what a key may do. But the daemon checks the key before the set's name, and no set has this name, so
 * the write changes nothing.
 * @param {AbortSignal} signal
 */
export async function hasReadKey(signal) {
  if (!currentKey()) return false;
  const refusal = await client()
    .patch("-", {}, { signal })
    .catch((error) => error);
  signal.throwIfAborted();
  return refusal instanceof RaysphereError && refusal.status === 403;
}

/** @param {boolean} readOnly */
export function showAccess(readOnly) {
  byId("read-only").hidden = !readOnly;
  for (const id of ["open-generate", "open-upload", "delete"]) {
    const button = find(`#${id}`, HTMLButtonElement);
    button.disabled = readOnly;
    button.title = readOnly ? "This needs a key that may write." : "";
  }
}
