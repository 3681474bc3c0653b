// Grids and surfaces, whole and in parts, against a daemon with a small --max-hits. test_js_client.py sets it up.
import assert from "node:assert/strict";
import { env } from "node:process";
import { test } from "node:test";
import { Client, Grid, revive, Surfaces } from "raysphere";
import { PerspectiveCamera, Raycaster, Vector2, Vector3 } from "three";

const MAX_HITS = Number(env.MAX_HITS);
const client = new Client(env.URL, { key: env.WRITE_KEY });

await client.generate("foam", { count: 40, radius: [0.05, 0.2], seed: 2 });
await client.patch("foam", { channels: { mass: Array.from({ length: 40 }, (_, i) => i + 1) } });

const VIEW = { centre: [0.5, 0.5, 0.5], direction: [1, 2, -3], up: [0, 0, 1], width: 2, depth: 2 };
const IMAGE = Grid.image({ ...VIEW, shape: [6, 8] });
const BOX = Grid.box([0, 0, 0], [1, 1, 1], [3, 4, 6]);

/** The shape and the typed arrays of a result, with sums cut to the digits that do not depend on their order. */
function contents(result) {
  const columns = Object.entries(result).filter(([, value]) => ArrayBuffer.isView(value));
  const settled = columns.map(([name, column]) => [name, name === "sum" ? Float32Array.from(column) : column]);
  return { shape: result.shape, ...Object.fromEntries(settled) };
}

test("a box's grid holds the centres of its cells", async () => {
  const { points } = await client.points("foam", Grid.box([0, 0, 2], [1, 4, 4], [1, 2, 2]), { mode: "probes" });
  assert.deepEqual([...points], [0.5, 1, 2.5, 0.5, 1, 3.5, 0.5, 3, 2.5, 0.5, 3, 3.5]);
});

test("an image has its first row on top, and ends at its depth", async () => {
  await client.put("marks", {
    spheres: [
      [1, 0.5, 0, 0.25],
      [-1, -0.5, -9, 0.25],
    ],
  });
  const view = { centre: [0, 0, 0], direction: [0, 0, -5], up: [0, 3, 1], width: 3, depth: 4, shape: [2, 3] };
  const grid = Grid.image(view);
  assert.deepEqual((await client.rays("marks", grid, { mode: "sum", sampling: "centre" })).at(), [
    [0, 0, 0.5],
    [0, 0, 0],
  ]);
  const hits = await client.rays("marks", grid, { maxDistance: Infinity, fields: ["distance"] });
  assert.deepEqual(
    [hits.at(0, 2), hits.at(2), hits.at(1, 0)],
    [1.75, 1.75, 10.75].map((distance) => [{ distance }]),
  );
  assert.throws(() => hits.at(0, 3), RangeError);
  assert.throws(() => Grid.image({ ...view, up: [0, 0, 1] }), /parallel/);
});

test("an image keeps the mass", async () => {
  const options = { mode: "sum", profile: "wendland_c2", channels: ["mass", "weight"] };
  const grid = Grid.image({ ...VIEW, width: 3, depth: 3, shape: 6 });
  const { shape, sum } = await client.rays("foam", grid, options);
  assert.deepEqual(shape, [6, 6, 2]);
  const total = (channel) => sum.reduce((all, value, i) => (i % 2 === channel ? all + value * grid.pixelArea : all), 0);
  assert.ok(Math.abs(total(0) / 820 - 1) < 1e-4 && Math.abs(total(1) / 40 - 1) < 1e-4);
});

test("the rays of an image give means, wherever the daemon allows them", async () => {
  const samplingOf = async (probes, options) => {
    const { queryId } = await client.rays("foam", probes, { mode: "sum", ...options });
    return (await client.query(queryId)).options.sampling;
  };
  assert.equal(await samplingOf({ grid: { ...IMAGE, first: 8 } }, { radius: 0.1, sampling: undefined }), "area");
  assert.equal(await samplingOf(IMAGE, { bins: 2 }), "area");
  assert.equal(await samplingOf(IMAGE, { sampling: "centre" }), "centre");
  assert.equal(await samplingOf(IMAGE, { radius: Array(48).fill(0) }), undefined);
  assert.equal(await samplingOf(IMAGE, { mode: "count" }), undefined);
  assert.equal(await samplingOf(new Grid(IMAGE.origin, IMAGE.steps, 2, { direction: VIEW.direction })), undefined);
});

test("a box keeps the mass of a sphere that misses the centres of its cells", async () => {
  await client.put("speck", { spheres: [[0.1, 0.1, 0.1, 0.01]] });
  const densityOf = async (options) =>
    (await client.points("speck", Grid.box(0, 1, 2), { mode: "sum", profile: "cubic_spline", ...options })).at(0, 0, 0);
  assert.ok(Math.abs((await densityOf()) / 8 - 1) < 1e-4);
  assert.equal(await densityOf({ sampling: "centre" }), 0);
});

test("the points of an image are a slice through its centre, however deep it is", async () => {
  const view = { centre: [1, 2, 3], direction: [0, 0, -5], up: [0, 1, 0], width: 2, shape: [1, 2] };
  for (const depth of [0, 4, 1e30]) {
    const { points, shape } = await client.points("foam", Grid.image({ ...view, depth }), { mode: "probes" });
    assert.deepEqual([...points, ...shape], [0.5, 2, 3, 1.5, 2, 3, 1, 2]);
  }
  assert.deepEqual((await client.points("foam", IMAGE, { mode: "sum" })).shape, [6, 8]);
});

test("a camera's rays are those of three.js through the pixels' centres", async () => {
  const [rows, columns, target] = [3, 4, new Vector3(0.5, -1, 2)];
  const camera = new PerspectiveCamera(50, columns / rows);
  camera.position.set(4, 5, 6);
  camera.up.set(0, 0, 1);
  camera.lookAt(target);
  camera.updateMatrixWorld();
  const view = { eye: camera.position, target, fov: camera.fov, shape: [rows, columns] };
  const rays = await client.rays("foam", Grid.camera(view), { mode: "probes" });
  const raycaster = new Raycaster();
  for (let pixel = 0; pixel < rows * columns; pixel++) {
    const [row, column] = [Math.floor(pixel / columns), pixel % columns];
    raycaster.setFromCamera(new Vector2((2 * column + 1) / columns - 1, 1 - (2 * row + 1) / rows), camera);
    const { origins, directions } = rays.at(row, column);
    assert.deepEqual(origins, [4, 5, 6]);
    assert.ok(new Vector3(...directions).normalize().distanceTo(raycaster.ray.direction) < 1e-12);
  }
  for (const [change, message] of [
    [{ fov: 180 }, /fov/],
    [{ target: [4, 5, 6] }, /eye and target/],
    [{ target: [4, 5, 0] }, /parallel/],
    [{ eye: [4, 5] }, /eye must be three/],
    [{ shape: [1, 2, 3] }, /rows, columns/],
  ]) {
    assert.throws(() => Grid.camera({ ...view, ...change }), { name: "TypeError", message });
  }
});

test("results take the shape that grouping leaves", async () => {
  const shapeOf = async (probes, group) => (await client.points("foam", probes, { mode: "any", group })).shape;
  for (const [group, shape] of [
    [undefined, [3, 4, 6]],
    [2, [3, 4, 3]],
    [6, [3, 4]],
    [12, [3, 2]],
    [72, [1]],
    [9, [8]],
  ]) {
    assert.deepEqual(await shapeOf(BOX, group), shape);
  }
  assert.deepEqual(await shapeOf({ grid: { ...BOX, first: 2 } }), [70]);
  assert.deepEqual(await shapeOf(new Surfaces(5), 5), [40]);
});

test("a job in parts equals the job in one request", async () => {
  for (const [kind, probes, options] of [
    ["rays", IMAGE, { fields: ["id", "normal"] }],
    ["rays", IMAGE, { mode: "sum", bins: 3, channels: ["mass"], group: 4 }],
    ["rays", { grid: IMAGE, exclude: Int32Array.from({ length: 48 }, (_, i) => i % 40) }, { mode: "intervals" }],
    ["rays", new Surfaces(2, { seed: 5, first: 7, count: 60 }), { mode: "probes" }],
    ["points", BOX, { mode: "nearest", limit: 2, dtype: "f32" }],
    [
      "points",
      { surfaces: { samples: 3, offset: 0.1, first: 30 }, radius: Array.from({ length: 90 }, (_, i) => i / 900) },
      { mode: "any", group: 3 },
    ],
  ]) {
    const steps = [];
    const onProgress = (done, total) => steps.push(done / total);
    const parts = await client[kind]("foam", probes, { ...options, batchSize: 17, onProgress });
    assert.deepEqual(contents(parts), contents(await client[kind]("foam", probes, options)));
    assert.ok(steps.length > 2 && steps.at(-1) === 1 && steps.every((step, i) => step > (steps[i - 1] ?? 0)));
  }
});

test("a reply past --max-hits is fetched in parts, and a job past --max-probes is refused", async () => {
  const line = new Grid([0, 0.5, 0.5], [[1 / MAX_HITS / 3, 0, 0]], [3 * MAX_HITS]);
  const { count } = await client.points("foam", line, { mode: "count" });
  const { at } = await client.points("foam", line, { mode: "count", group: 3 * MAX_HITS });
  assert.equal(count.length, 3 * MAX_HITS);
  assert.ok(at(0) > 0);
  assert.equal(
    count.reduce((a, b) => a + b),
    at(0),
  );

  const vast = Grid.box([0, 0, 0], [1, 1, 1], [1e4, 1e4, 1e4]);
  await assert.rejects(client.points("foam", vast, { mode: "any", group: 1e8 }), { limit: "--max-probes" });
  await assert.rejects(client.rays("foam", IMAGE, { mode: "sum", bins: MAX_HITS + 1 }), { status: 413 });
});

test("transfer has a record for each pixel, whole, in parts and after JSON", async () => {
  await client.put("lamp", { spheres: [[0, 0, 0, 1]], weights: [1.5], channels: { red: [3], blue: [6] } });
  const view = Grid.image({
    centre: [2, 0, 0],
    direction: [0, 0, -1],
    up: [0, 1, 0],
    width: 8,
    depth: 6,
    shape: [1, 2],
  });
  const light = { mode: "transfer", absorption: ["weight"], emission: ["red", "blue"], tau: 0.75, sampling: "centre" };
  const inParts = await client.rays("lamp", view, { ...light, batchSize: 1 });
  const rounded = (value) => [value].flat().map((number) => Number(number.toFixed(4)));
  for (const seen of [await client.rays("lamp", view, light), inParts, revive(JSON.parse(JSON.stringify(inParts)))]) {
    assert.deepEqual(seen.shape, [1, 2]);
    const { transmission, intensity, depth } = seen.at(0, 0);
    assert.deepEqual([transmission, intensity, depth].map(rounded), [[0.0498], [1.9004, 3.8009], [2.5]]);
    assert.deepEqual([...seen][1], { transmission: [1], intensity: [0, 0], depth: Infinity });
  }
});

test("paths and their tallies are the same whole, in parts and after JSON", async () => {
  const grey = { mode: "paths", absorptivity: 0.5, seed: 3 };
  const ask = async (probes, options, batchSize) => {
    const whole = await client.rays("foam", probes, { ...grey, ...options });
    assert.deepEqual(contents(await client.rays("foam", probes, { ...grey, ...options, batchSize })), contents(whole));
    assert.deepEqual([...revive(JSON.parse(JSON.stringify(whole)))], [...whole]);
    return whole;
  };
  const sum = (counts) => counts.reduce((total, count) => total + count, 0);

  const paths = await ask(IMAGE, {}, 7);
  assert.deepEqual([paths.shape, paths.at(5, 7).position.length], [[6, 8], 3]);
  assert.deepEqual((await ask(IMAGE, { fields: ["direction"] }, 7)).at(1), { direction: paths.at(1).direction });
  const tally = await ask(IMAGE, { per: "sphere" }, 7);
  assert.deepEqual(
    [...tally],
    Array.from({ length: 40 }, (_, id) => paths.id.filter((each) => each === id).length),
  );
  assert.equal(sum(tally.absorbed) + sum(tally.escaped) / 3 + tally.buried[0], 48);

  const pairs = await ask(new Surfaces(10), { per: "pair" }, 25);
  assert.deepEqual([pairs.length, pairs.row.length > 20], [40, true]);
  for (let i = 0; i < 40; i++) {
    assert.equal(sum(pairs.at(i).map(({ count }) => count)) + pairs.escaped[i] + pairs.buried[i], 10);
  }
});

test("a spectrum of an image is a cube of means", async () => {
  await client.put("speck", { spheres: [[-1.5, 0.5, 0, 1e-3]], weights: [32], channels: { v: [-4] } });
  const view = Grid.image({
    centre: [0, 0, 0],
    direction: [0, 0, -1],
    up: [0, 1, 0],
    width: 8,
    depth: 6,
    shape: [1, 2],
  });
  const line = { velocity: ["v"], hubble: 1, bins: 3, span: [0, 6], wrap: true };
  const cube = await client.rays("speck", view, { mode: "spectrum", profile: "cubic_spline", ...line });
  assert.deepEqual(cube.shape, [1, 2, 3]);
  assert.deepEqual([...cube.spectrum].map(Math.round), [0, 0, 2, 0, 0, 0]);
});

test("parts never mix versions", async () => {
  await client.put("moving", { spheres: [[0, 0, 0, 1]] });
  const writeAfterEach = async (url, request) => {
    const reply = await fetch(url, request);
    await client.patch("moving", { weights: [2] });
    return reply;
  };
  const racing = new Client(env.URL, { key: env.READ_KEY, fetch: writeAfterEach });
  for (const probes of [BOX, new Surfaces(9)]) {
    await assert.rejects(racing.points("moving", probes, { batchSize: 5 }), { status: 412 });
  }
});

test("a fault is named as it would be without parts", async () => {
  const options = { batchSize: 4, mode: "count" };
  const throughEye = new Grid([0, 0, 0], [[1, 0, 0]], [20], { eye: [13, 0, 0], first: 2 });
  const { index } = await client.rays("foam", throughEye).catch((error) => error);
  assert.ok(index > 4);
  await assert.rejects(client.rays("foam", throughEye, options), { status: 400, index });
  for (const [grid, more, message] of [
    [{ ...BOX, count: 73 }, {}, /count/],
    [{ ...BOX, shape: undefined }, {}, /shape/],
    [{ ...BOX, shaep: [1] }, {}, /shaep/],
    [BOX, { group: 5 }, /group/],
  ]) {
    await assert.rejects(client.points("foam", { grid }, { ...options, ...more }), { status: 400, message });
  }
});
