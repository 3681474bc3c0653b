// The directions in which a set repeats, and those in which it is open.
import { advance, cross, dot, vector } from "./vector.js";

const AXES = [0, 1, 2].map((index) => vector((axis) => Number(axis === index)));

/** @param {number[]} parts */
function unitAlong(parts) {
  const length = Math.hypot(...parts);
  return parts.map((part) => part / length);
}

/**
 * The unit vector at right angles to all the others that is nearest to an axis, and to this one if it is as near as any.
 * @param {number[][]} others
 * @param {number} index
 */
function atRightAngles(others, index) {
  const spanned = others.length === 2 ? [others[0], unitAlong(cross(cross(others[0], others[1]), others[0]))] : others;
  const rests = [AXES[index], ...AXES].map((axis) =>
    spanned.reduce((rest, other) => advance(rest, other, -dot(axis, other)), axis),
  );
  return unitAlong(rests.reduce((best, rest) => (dot(rest, rest) > dot(best, best) + 1e-9 ? rest : best)));
}

/**
 * For each edge of the cell or open direction: the unit normal of the faces across it, the period along that normal or
 * 0, and the step along the edge that goes one unit along the normal. Without a tilt, both vectors are x, y and z.
 * @param {number[][] | null} cell
 */
export function facesOf(cell) {
  const edges = cell ?? AXES.map(() => [0, 0, 0]);
  const ways = edges.map((edge) => (edge.some(Boolean) ? unitAlong(edge) : []));
  const known = () => ways.filter((way) => way.length);
  for (const index of [0, 1, 2]) if (!ways[index].length) ways[index] = atRightAngles(known(), index);
  return ways.map((way, index) => {
    const across = cross(ways[(index + 1) % 3], ways[(index + 2) % 3]);
    const normal = unitAlong(across.map((part) => part * Math.sign(dot(across, way))));
    return { normal, period: dot(normal, edges[index]), step: way.map((part) => part / dot(normal, way)) };
  });
}
