// A logarithmic colour scale for a map's values, which may be of either sign.
import { ramp } from "./ramp.js";
import { clamp } from "./vector.js";

const MIN_DECADES = 1; // Or a speck that four pixels share would be as dark as the faintest.
const MAX_DECADES = 6;
const FAINT_SHARE = 0.05; // A kernel fades to nothing at its rim, so the least values would stretch the scale for ever.
const SAMPLES = 10_000;

const DARKEST = [54, 38, 110]; // Still stands out from the ground, on which zeros lie.
const positive = ramp([DARKEST, [112, 40, 140], [176, 52, 118], [240, 106, 74], [255, 184, 84], [255, 250, 214]]);
const negative = ramp([DARKEST, [36, 76, 160], [30, 124, 184], [72, 190, 204], [214, 250, 244]]);

export class LogScale {
  /** @param {Float64Array | Float32Array} values */
  constructor(values) {
    const shown = values.filter(Boolean);
    let [least, greatest] = [0, 0];
    for (const value of shown) [least, greatest] = [Math.min(least, value), Math.max(greatest, value)];
    const stride = Math.ceil(shown.length / SAMPLES);
    const sample = shown
      .filter((_, i) => i % stride === 0)
      .map(Math.abs)
      .sort();
    this.high = Math.max(greatest, -least);
    this.low = clamp(
      sample[Math.floor(FAINT_SHARE * sample.length)] ?? 0,
      this.high / 10 ** MAX_DECADES,
      this.high / 10 ** MIN_DECADES,
    );
    /** The least and the greatest place that is in use. */
    this.ends = [least < 0 ? -1 : 0, greatest > 0 ? 1 : 0];
  }

  /**
   * From 0 for the magnitude `low` or less to 1 for `high`, with the value's sign.
   * @param {number} value
   */
  placeOf(value) {
    return (Math.sign(value) * Math.max(Math.log(Math.abs(value) / this.low), 0)) / Math.log(this.high / this.low);
  }

  /** @param {number} place */
  magnitudeAt(place) {
    return this.low * (this.high / this.low) ** Math.abs(place);
  }
}

/** @param {number} place From -1 to 1. */
export const colourAt = (place) => (place < 0 ? negative(-place) : positive(place));
