// Colours that blend into each other along a scale.
import { clamp } from "./vector.js";

const SHADES = 512;

/**
 * Gives the red, green and blue at any place from 0 to 1.
 * @param {number[][]} stops Evenly spaced.
 */
export function ramp(stops) {
  const shades = Array.from({ length: SHADES }, (_, shade) => {
    const place = (shade / SHADES) * (stops.length - 1);
    const stop = Math.floor(place);
    return stops[stop].map((value, part) => value + (stops[stop + 1][part] - value) * (place - stop));
  });
  return (/** @type {number} */ place) => shades[clamp(Math.floor(place * SHADES), 0, SHADES - 1)];
}
