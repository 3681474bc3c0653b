// A job of made probes as several requests, each for a stretch of them, all on one version of the set.
import { RaysphereError } from "./error.js";
import { addTally, sizeOf } from "./results.js";

/** @import * as T from "./index.js" */
/** @import { Made } from "./probes.js" */
/** @import { Reply } from "./tensors.js" */

const PROGRESS_STEPS = 20;
const SMALLEST_STEP = 2 ** 16; // Fewer probes are not worth a request for the sake of progress.

/** @typedef {(body: Record<string, any>, version?: number) => Promise<Reply>} Ask */

/**
 * Asks in parts no bigger than the daemon answers.
 * @param {Ask} ask
 * @param {Made} made
 * @param {T.SetInfo | undefined} set The one whose surfaces are the probes.
 * @param {T.SplitOptions} settings
 */
export async function askInParts(ask, { key, source, options }, set, { batchSize, onProgress }) {
  if (batchSize !== undefined && !(batchSize >= 1)) throw new TypeError("batchSize must be 1 or more");
  const [first, group] = [source.first ?? 0, (options.per === "pair" ? source.samples : options.group) ?? 1];
  const rest = sizeOf(set ? [set.count, source.samples] : Array.from(source.shape ?? [])) - first;
  const total = source.count ?? rest;
  const whole = { [key]: source, ...options };
  // A job that cannot be cut is empty or malformed. The daemon says which.
  const fit = [options.exclude, options.radius].every((each) => (each?.length ?? total) === total);
  const canCut = fit && Number.isSafeInteger(total) && total > 0 && total <= rest && group >= 1 && total % group === 0;
  if (!canCut) return [await ask(whole)];

  let version = set?.version;
  /** @type {Reply[]} */
  const replies = [];
  let size = batchSize ?? (onProgress ? Math.max(Math.ceil(total / PROGRESS_STEPS), SMALLEST_STEP) : total);
  for (let done = 0; done < total;) {
    const count = Math.min(Math.max(Math.floor(size / group), 1) * group, total - done);
    try {
      const [exclude, radius] = [options.exclude, options.radius].map(
        (each) => each?.slice?.(done, done + count) ?? each,
      );
      const part = { ...options, exclude, radius, [key]: { ...source, first: first + done, count } };
      const reply = await (count === total ? ask(whole) : ask(part, version));
      replies.push(options.per === "sphere" && replies.length ? addTally(replies[0], reply) : reply);
    } catch (error) {
      if (!(error instanceof RaysphereError)) throw error;
      if (error.limit === "--max-hits" && count > group) {
        size = Math.ceil(count / 2);
        continue;
      }
      if (error.index !== undefined) error.index += done;
      throw error;
    }
    version = Number(replies[0].metadata.version);
    done += count;
    onProgress?.(done, total);
  }
  return replies;
}
