// What the shipped declarations must allow and refuse. Checked by tsc, never run.
import { Client, Grid, revive, Surfaces, type Hit, type SetInfo } from "raysphere";

const client = new Client();
const rays = { origins: [[0, 0, 0]], directions: new Float32Array([1, 0, 0]) };

export const sets: SetInfo[] = await client.sets({ signal: AbortSignal.timeout(1) });
export const exit: number = (await client.rays("a", rays)).exit[0];
export const any: Uint8Array = (await client.rays("a", rays, { mode: "any" })).any;
export const hits: Pick<Hit, "sphere">[] = (await client.rays("a", rays, { fields: ["sphere"] })).at(0);
export const gap: number = (await client.points("a", { points: [] }, { mode: "nearest" })).at(0)[0].gap;
export const buried: Float64Array = (await client.points("a", new Surfaces(9), { mode: "any", group: 9 })).any;
export const shape: number[] = (await client.points("a", Grid.box([0, 0, 0], [1, 1, 1], [2, 2, 2]))).shape;
await client.rays("a", { grid: { origin: [0, 0, 0], steps: [[1, 0, 0]], shape: [9], eye: [0, 0, 1] } });

declare const vector: DOMPoint;
const view = Grid.camera({ eye: vector, target: [0, 0, 0], fov: 40, shape: 8 });
const map = await client.rays("a", view, { mode: "sum", exclude: 3, radius: 1 });
export const mass: number = map.sum.reduce((total, value) => total + value, 0) * view.pixelArea;
export const pixel: number = map.at(0, 1) * 2;
export const row: number[] = map.at<number[]>(0);
export const image: number[][] = map.at();
export const numbers: number[] = [...revive(structuredClone(map))];
export const narrow: Float32Array = (await client.rays("a", view, { mode: "covered", dtype: "f32" })).covered;
export const ids: Float64Array = (await client.rays("a", view, { dtype: "f32" })).id;
const picked = await client.rays("a", { origins: vector, directions: [vector], exclude: 7n, radius: 1 });
export const depths: number[] = [...picked].map((list) => list.reduce((total, hit) => total + hit.distance, 0));
const { origins, directions, exclude } = await client.rays("a", new Surfaces(9), { mode: "probes" });
await client.rays("a", { origins, directions, exclude });
await client.points("a", Grid.box(0, 1, 4), { exclude: picked.id });
await client.generate("a", { count: 1, radius: 0.5 }, { period: vector });
const seen = await client.rays("a", view, { mode: "transfer", absorption: ["dust"], emission: ["light"], tau: 1 });
const cube = await client.rays("a", view, { mode: "spectrum", bins: 8, span: [-1, 1], width: "b", wrap: true });
export const channel: number = cube.at(0, 1, 2) + cube.spectrum[0];
export const dimming: number = seen.at(0, 1).transmission[0] * seen.transmission[0];
const ends = await client.rays("a", view, { mode: "paths", absorptivity: "dark", fields: ["fate", "position"] });
const tally = await client.rays("a", view, { mode: "paths", specular: 0.5, per: "sphere" });
const pairs = await client.rays("a", new Surfaces(9), { mode: "paths", per: "pair" });
export const counted: number = ends.at(0, 1).fate + tally.absorbed[0] + pairs.at(0)[0].count;

// @ts-expect-error: a field that was not asked for.
void ends.bounces;
// @ts-expect-error: an option of another name.
new Client("/api", { apiKey: "" });
// @ts-expect-error: a column of rays alone.
(await client.points("a", view, { mode: "probes" })).origins;
// @ts-expect-error: an option of rays alone.
await client.points("a", { points: [] }, { mode: "sum", bins: 4 });
// @ts-expect-error: a field that was not asked for.
(await client.rays("a", rays, { fields: ["id"] })).distance;
// @ts-expect-error: a column of another mode.
(await client.rays("a", rays, { mode: "count" })).offsets;
// @ts-expect-error: a mode of rays alone.
await client.points("a", { points: [] }, { mode: "covered" });
// @ts-expect-error: a misspelt option.
await client.rays("a", rays, { limt: 1 });
