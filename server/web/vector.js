// Arithmetic on arrays of x, y and z.

/** @param {(axis: number) => number} part */
export const vector = (part) => [part(0), part(1), part(2)];

/**
 * @param {number[]} a
 * @param {number[]} b
 */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/**
 * @param {number[]} a
 * @param {number[]} b
 */
export const cross = (a, b) =>
  vector((axis) => a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3]);

/**
 * @param {number[]} point
 * @param {number[]} direction
 * @param {number} distance
 */
export const advance = (point, direction, distance) => vector((axis) => point[axis] + distance * direction[axis]);

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
