// The client, as installed from its tarball, against a daemon with keys. test_js_client.py sets both up.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { env } from "node:process";
import { test } from "node:test";
import { Client, Grid, RaysphereError, revive, Surfaces } from "raysphere";
import { Vector3 } from "three";

const client = new Client(env.URL, { key: env.WRITE_KEY });

const ROW = [
  [0, 0, 0, 1],
  [4, 0, 0, 1],
  [5, 0, 0, 1.5],
];
const X_RAY = { origins: [[0, 0, 0]], directions: [[1, 0, 0]] };
await client.put("row", { spheres: ROW, layers: [1, 2, 4], weights: [1, 10, 100] });

const idsAlongRow = async (rays, options) => [...(await client.rays("row", { ...X_RAY, ...rays }, options)).id];

/** Stands where a proxy would, for the answers that a healthy daemon does not give. */
async function withServer(handler, use) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  try {
    await use(`http://127.0.0.1:${server.address().port}`);
  } finally {
    server.close();
    server.closeAllConnections();
  }
}

test("a set comes back bit for bit, with the largest id and mask", async () => {
  const spheres = new Float64Array([0.1 + 0.2, -1e100, 5e-324, 0, Math.PI, 2, 3, 1e-9]);
  const ids = [2 ** 31 + 1, 2 ** 53 - 1];
  const channels = { starMass: new Float64Array([-1e-9, 7]), star_age: new Float64Array([1, 2]) };
  const arrays = { spheres, ids, layers: [2 ** 32 - 1, 0], weights: [-0.5, 1e-300], channels };
  const written = await client.put("exact", arrays);
  assert.deepEqual(written.channels, ["starMass", "star_age"]);
  assert.deepEqual(await client.spheres("exact"), {
    set: "exact",
    version: written.version,
    period: null,
    cell: null,
    spheres,
    ids: new Float64Array(ids),
    layers: new Float64Array([2 ** 32 - 1, 0]),
    weights: new Float64Array([-0.5, 1e-300]),
    channels,
  });
  assert.deepEqual([...(await client.spheres("exact", { offset: 1, limit: 1 })).ids], [2 ** 53 - 1]);
});

test("a cell goes in and comes back, and centres get radii", async () => {
  const [cell, centres] = [
    [
      [9, 0, 0],
      [4, 9, 0],
      [0, 0, 0],
    ],
    new Float32Array([1, 2, 3, 1, 2, 5]),
  ];
  for (const [options, radius] of [
    [{ radius: 0.1 }, 0.1],
    [{ neighbours: 1 }, 2],
  ]) {
    assert.deepEqual((await client.put("bare", { centres }, { ...options, cell })).cell, cell);
    const stored = await client.spheres("bare");
    assert.deepEqual([stored.cell, stored.period, ...stored.spheres], [cell, null, 1, 2, 3, radius, 1, 2, 5, radius]);
  }
  await assert.rejects(client.put("bare", { centres }), /radius and neighbours/);
});

test("rows, flat arrays, views and BigInts say the same", async () => {
  const padded = new Float32Array([9, ...ROW.flat(), 9]);
  for (const arrays of [
    { spheres: ROW, ids: [7, 8, 9] },
    { spheres: ROW.flat(), ids: new BigUint64Array([7n, 8n, 9n]) },
    { spheres: padded.subarray(1, -1), ids: new Uint8Array([7, 8, 9]), weights: new Float32Array([1, 1, 1]) },
  ]) {
    await client.put("forms", arrays);
    const { spheres, ids } = await client.spheres("forms");
    assert.deepEqual([...spheres, ...ids], [...ROW.flat(), 7, 8, 9]);
  }
});

test("a batch equals the daemon's answer in JSON, field for field", async () => {
  await client.generate("cloud", { count: 3000, radius: [0.01, 0.05], seed: 4 }, { period: [1, 1, 0] });
  assert.deepEqual((await client.spheres("cloud", { limit: 0 })).period, [1, 1, 0]);
  const rays = Array.from({ length: 200 }, (_, i) => ({
    origin: [0.5, 0.5, i / 200],
    end: [2 * Math.cos(i), 2 * Math.sin(i), 0.5],
  }));
  const fields = ["id", "distance", "exit", "sphere", "position", "approach", "impact", "image", "normal", "term"];
  const reply = await fetch(`${env.URL}/v1/sets/cloud/rays`, {
    method: "POST",
    headers: { Authorization: `Bearer ${env.WRITE_KEY}`, "Content-Type": "application/json" },
    body: JSON.stringify({ rays, fields }),
  });
  const expected = (await reply.json()).results.map((result) => result.hits);
  assert.ok(expected.flat().some((hit) => hit.image[0] < 0));

  const [origins, ends] = [rays.map((ray) => ray.origin), rays.map((ray) => ray.end)];
  const lists = await client.rays("cloud", { origins, ends }, { fields });
  assert.deepEqual(
    Array.from({ length: lists.length }, (_, i) => lists.at(i)),
    expected,
  );
  assert.deepEqual(lists.at(-1), expected.at(-1));
  assert.throws(() => lists.at(200), RangeError);

  const narrow = await client.rays("cloud", { origins, ends }, { dtype: "f32" });
  assert.deepEqual(narrow.distance, Float32Array.from(lists.distance));
});

test("each mode gives its own column", async () => {
  const ask = async (mode) => structuredClone(await client.rays("row", X_RAY, { mode }))[mode];
  assert.deepEqual(await ask("count"), new Float64Array([3]));
  assert.deepEqual(await ask("any"), new Uint8Array([1]));
  assert.deepEqual(await ask("sum"), new Float64Array([1 + 10 * 2 + 100 * 3]));
  assert.deepEqual(await ask("covered"), new Float64Array([4.5]));
  assert.deepEqual((await client.rays("row", X_RAY, { mode: "intervals" })).at(0), [
    { distance: 0, exit: 1 },
    { distance: 3, exit: 6.5 },
  ]);
});

test("options and columns of rays reach the daemon", async () => {
  assert.deepEqual(await idsAlongRow({}, { limit: 2 }), [0, 1]);
  assert.deepEqual(await idsAlongRow({}, { inside: "skip" }), [1, 2]);
  assert.deepEqual(await idsAlongRow({}, { layers: 5 }), [0, 2]);
  assert.deepEqual(await idsAlongRow({}, { minDistance: 2, maxDistance: 3.25 }), [1]);
  assert.deepEqual(await idsAlongRow({ minDistance: [6], maxDistance: [1e21] }), [2]);
  assert.deepEqual(await idsAlongRow({ exclude: [1] }, { maxDistance: 1e21, limit: undefined }), [0, 2]);
  assert.deepEqual(await idsAlongRow({ origins: [0, 2, 0] }, { radius: 0.75 }), [2]);
  assert.equal((await client.rays("row", X_RAY, { method: "flat" })).method, "flat");
});

test("Infinity and signed masks mean what they do in JavaScript", async () => {
  assert.deepEqual(await idsAlongRow({}, { maxDistance: Infinity, limit: Infinity, layers: -1 }), [0, 1, 2]);
  assert.deepEqual(await idsAlongRow({ maxDistance: [Infinity] }, { layers: ~2 }), [0, 2]);
  const grid = new Grid([0, 0, 0], [[0, 1, 0]], [1], { direction: [1, 0, 0] });
  for (const layers of [[1 << 31, -1, 1], new Int32Array([1 << 31, -1, 1])]) {
    await client.put("masks", { spheres: ROW, layers });
    assert.deepEqual([...(await client.spheres("masks")).layers], [2 ** 31, 2 ** 32 - 1, 1]);
    for (const rays of [X_RAY, grid]) {
      assert.deepEqual([...(await client.rays("masks", rays, { layers: 1 << 31, maxDistance: Infinity })).id], [0, 1]);
    }
  }
  for (const options of [{ layers: -(2 ** 31) - 1 }, { layers: -1.5 }, { layers: NaN }, { maxDistance: NaN }]) {
    for (const rays of [X_RAY, grid]) await assert.rejects(client.rays("row", rays, options), { status: 400 });
  }
});

test("one row serves all rays, and each has its own radius", async () => {
  const rays = {
    origins: [
      [0, 2, 0],
      [0, 2, 0],
      [0, 2, 0],
    ],
    directions: [1, 0, 0],
    radius: [0, 0.75, 1],
  };
  assert.deepEqual((await client.rays("row", rays, { mode: "count" })).at(), [0, 1, 3]);
});

test("one number serves all queries, beside the probes or among the options", async () => {
  const origins = [0, 2, 0, 0, 2, 0];
  for (const [each, counts] of [
    [{ radius: 1 }, [3, 3]],
    [{ radius: 1, exclude: 2n }, [2, 2]],
    [{ radius: 1, minDistance: 2, maxDistance: Infinity }, [2, 2]],
    [{ radius: new Float32Array([0, 1]), exclude: new Int32Array([-1, 0]), maxDistance: [9, 3.5] }, [0, 1]],
  ]) {
    const rays = { origins, directions: [1, 0, 0] };
    assert.deepEqual([...(await client.rays("row", { ...rays, ...each }, { mode: "count" }))], counts);
    assert.deepEqual([...(await client.rays("row", rays, { ...each, mode: "count" }))], counts);
  }
  const line = new Grid([4, 0, 0], [[0.5, 0, 0]], 2);
  assert.deepEqual([...(await client.points("row", line, { mode: "count", exclude: 1 }))], [1, 1]);
  await assert.rejects(idsAlongRow({ radius: 1 }, { radius: 2 }), /give it once/);
  await client.generate("equal", { count: 1, radius: 0.25 });
  assert.equal((await client.spheres("equal")).spheres[3], 0.25);
});

test("a vector may be an object with x, y and z", async () => {
  const [zero, along] = [{ x: 0, y: 0, z: 0 }, new Vector3(1, 0, 0)];
  assert.deepEqual(await idsAlongRow({ origins: zero, directions: along }, { exclude: 0 }), [1, 2]);
  assert.deepEqual(await idsAlongRow({ origins: [new Vector3(6, 0, 0), [0, 9, 0]], directions: [along] }), [2]);
  const plain = { origin: zero, steps: [new Vector3(0, 9, 0)], shape: [2], direction: along };
  const made = new Grid(zero, plain.steps, 2, { direction: along });
  for (const grid of [plain, made]) assert.deepEqual((await client.rays("row", grid, { mode: "count" })).at(), [3, 0]);
  along.set(0, 1, 0);
  assert.deepEqual(made.direction, [1, 0, 0]);

  const corner = new Vector3(1, 2, 3);
  const set = await client.generate("dot", { count: 1, radius: 0, bounds: [corner, corner] }, { period: corner });
  assert.deepEqual([set.period, ...set.bounds], Array(3).fill([1, 2, 3]));
  await assert.rejects(idsAlongRow({ origins: [{ x: 0, y: 0 }] }), /origins\[0\] must be 3 numbers/);
});

test("every result can be iterated, cloned and turned into JSON", async () => {
  const grid = new Grid([0, 0, 0], [[0, 9, 0]], 2, { direction: [1, 0, 0] });
  const probe = (y) => ({ origins: [0, y, 0], directions: [1, 0, 0] });
  for (const [options, items] of [
    [{ fields: ["id", "sphere"], limit: 2 }, [[0, 1].map((id) => ({ id, sphere: ROW[id] })), []]],
    [{ mode: "intervals", maxDistance: 2, dtype: "f32" }, [[{ distance: 0, exit: 1 }], []]],
    [{ mode: "any" }, [1, 0]],
    [{ mode: "sum", edges: [0, 1, 2] }, [1, 0, 0, 0]],
    [{ mode: "probes" }, [probe(0), probe(9)]],
  ]) {
    const result = await client.rays("row", grid, options);
    assert.deepEqual([...result], items);
    for (const copy of [structuredClone(result), JSON.parse(JSON.stringify(result))].map(revive)) {
      assert.deepEqual([[...copy], copy.at(-1), copy.version], [items, result.at(1), result.version]);
    }
  }
  const { spheres, channels } = JSON.parse(JSON.stringify(await client.spheres("exact")));
  assert.deepEqual([spheres.length, channels.star_age], [8, [1, 2]]);
  assert.throws(() => revive({}), /result of rays or points/);
});

test("an option that the daemon never sees is refused by the client", async () => {
  const view = { up: [0, 1, 0], shape: 1 };
  for (const call of [
    () => new Client(env.URL, { apiKey: "" }),
    () => new Grid([0, 0, 0], [[1, 0, 0]], 1, { apiKey: "" }),
    () => new Surfaces(1, { apiKey: "" }),
    () => Grid.image({ ...view, centre: 0, direction: [1, 0, 0], width: 1, depth: 1, apiKey: "" }),
    () => Grid.camera({ ...view, eye: [0, 0, 0], target: [1, 0, 0], fov: 9, apiKey: "" }),
    ...["healthy", "ready", "metrics", "openapi"].map((method) => () => client[method]({ apiKey: "" })),
  ]) {
    await assert.rejects(async () => call(), { name: "TypeError", message: /no option "apiKey": it takes/ });
  }
  assert.throws(() => new Client(env.URL, "key"), /needs an object/);
  await assert.rejects(client.sets({ apiKey: "" }), { status: 400, message: /api_key/ });
});

test("channels are summed by bin, patched alone and dropped", async () => {
  await client.put("gas", { spheres: ROW, channels: { mass: [1, 2, 3] } });
  await client.patch("gas", { ids: [2], channels: { Heat: new Float32Array([-4]) } });
  const options = { mode: "sum", channels: ["mass", "Heat"] };
  const { shape, at } = await client.rays("gas", X_RAY, { ...options, edges: new Float64Array([0, 2, 4, 8]) });
  assert.deepEqual(shape, [1, 3, 2]);
  assert.deepEqual(at(0), [
    [1, 0],
    [3.5, -2],
    [9.5, -10],
  ]);
  assert.equal(at(0, -1, 1), -10);
  assert.deepEqual((await client.rays("gas", X_RAY, { ...options, bins: 1, maxDistance: 8 })).at(0), [[14, -12]]);
  assert.deepEqual((await client.patch("gas", { dropChannels: ["mass"] })).channels, ["Heat"]);
  assert.deepEqual((await client.patch("gas", { weights: [3, 2, 1] }, { dropChannels: ["Heat"] })).channels, []);
  await assert.rejects(client.rays("gas", X_RAY, options), { status: 400, message: /mass/ });
});

test("the nearest surfaces come by gap", async () => {
  const nearest = async (options) =>
    (await client.points("row", { points: [2.5, 0, 0] }, { mode: "nearest", ...options })).at(0);
  assert.deepEqual(await nearest(), [{ id: 1, gap: 0.5 }]);
  assert.deepEqual(await nearest({ limit: 3, maxDistance: 1, fields: ["id"] }), [{ id: 1 }, { id: 2 }]);
});

test("points find the spheres around them", async () => {
  assert.deepEqual((await client.points("row", { points: [4.75, 0, 0] })).at(0), [
    { id: 2, distance: 0.25 },
    { id: 1, distance: 0.75 },
  ]);
  const options = { mode: "sum", profile: "cubic_spline" };
  const { sum } = await client.points("row", { points: [0, 0, 0], exclude: [-1] }, options);
  assert.ok(Math.abs(sum[0] - 8 / Math.PI) < 1e-5);
});

test("empty sets and batches are valid", async () => {
  assert.equal((await client.put("empty", { spheres: [] })).bounds, null);
  assert.deepEqual((await client.rays("empty", X_RAY)).at(0), []);
  assert.equal((await client.spheres("empty")).spheres.length, 0);
  assert.equal((await client.rays("row", { origins: [], directions: [] })).length, 0);
});

test("a set is patched, guarded by its version, listed and deleted", async () => {
  const first = await client.put("life", { spheres: ROW }, { durable: false });
  const changes = { spheres: [[9, 0, 0, 1]], ids: [5], delete: [0, 1] };
  const { timingMs, ...patched } = await client.patch("life", changes, { ifMatch: first.version });
  assert.ok(timingMs.total > 0 && patched.deviceBytes > 0 && !patched.durable);
  assert.deepEqual([...(await client.spheres("life")).ids], [2, 5]);
  assert.deepEqual(await client.describe("life"), patched);
  assert.deepEqual(
    (await client.sets()).find((set) => set.name === "life"),
    patched,
  );
  await assert.rejects(client.delete("life", { ifMatch: first.version }), { status: 412, code: "stale_version" });
  await assert.rejects(client.put("life", { spheres: [] }, { ifNoneMatch: "*" }), { status: 412 });
  await client.delete("life");
  await assert.rejects(client.describe("life"), { status: 404 });
});

test("files upload as text, Blobs or bytes", async () => {
  assert.equal((await client.upload("file", "Run 3\nx;y;z;r\n1,5;2;3;4\n")).skippedLines, 1);
  for (const [contents, options] of [
    [new Blob(["C 1.5 2 3 4\n"], { type: "application/vnd.ms-excel" }), { columns: ["_", "x", "y", "z", "r"] }],
    [new TextEncoder().encode('{"spheres":[[1.5,2,3,4]]}'), { format: "json" }],
    ["Xc,y,z,R vir\n1.5,2,3,2\n", { columns: { x: "Xc", r: "R vir" }, radiusFactor: 2 }],
    ["x,y,z,Mass\n1.5,2,3,9\n", { radius: 4, channels: ["mass"] }],
  ]) {
    await client.upload("file", contents, options);
    assert.deepEqual([...(await client.spheres("file")).spheres], [1.5, 2, 3, 4]);
  }
  assert.deepEqual([...(await client.spheres("file")).channels.mass], [9]);
});

test("the log and the service's own routes are read", async () => {
  const { queryId, version } = await client.rays("row", X_RAY);
  const row = await client.query(queryId);
  assert.deepEqual([row.set, row.version, row.queryCount, row.hitCount, row.status], ["row", version, 1, 3, 200]);
  assert.deepEqual(await client.queries({ set: "row", before: queryId + 1, limit: 1 }), [row]);
  assert.ok((await client.devices()).find((device) => device.selected).computeUnits > 0);
  assert.deepEqual([await client.healthy(), await client.ready()], [true, true]);
  assert.ok("/v1/sets" in (await client.openapi()).paths);
  assert.match(await client.metrics(), /^raysphere_log_rows_total \d/m);
});

test("the log says who asked what, and is filtered", async () => {
  const name = "Zoë's 星 & co";
  const named = new Client(env.URL, { key: env.READ_KEY, name });
  const { queryId } = await named.rays("row", X_RAY, { minDistance: 0.5 });
  await assert.rejects(named.rays("row", X_RAY, { limit: 0 }));
  const [failed, good] = await client.queries({ client: name });
  assert.deepEqual([good.id, good.client, good.peer, good.code], [queryId, name, "127.0.0.1", null]);
  assert.deepEqual([good.options, failed.code], [{ min_distance: 0.5 }, "bad_input"]);
  for (const [filters, rows] of [
    [{ status: 400 }, [failed]],
    [{ minMs: 1e9 }, []],
    [{ since: new Date(good.time), until: failed.time }, [failed, good]],
    [{ until: new Date(Date.parse(good.time) - 1) }, []],
  ]) {
    assert.deepEqual(await client.queries({ client: name, ...filters }), rows);
  }
  assert.ok((await client.queries({ notClient: name, limit: 1 }))[0].id < queryId);
});

test("refusals carry the daemon's status, code and detail", async () => {
  await assert.rejects(idsAlongRow({ directions: [0, 0, 0] }), RaysphereError);
  await assert.rejects(idsAlongRow({ directions: [1, 0, 0, 0, 0, 0] }), { index: 1, limit: undefined });
  await assert.rejects(client.generate("vast", { count: 1e12, radius: [0, 1] }), { limit: "--max-spheres" });
  await assert.rejects(idsAlongRow({}, { limt: 1 }), { status: 400, code: "bad_input", message: /limt/ });
  await assert.rejects(idsAlongRow({ maxDistances: [1] }), { status: 400, message: /max_distances/ });
  await assert.rejects(client.delete("row?x"), { status: 400, message: /name/ });
  await assert.rejects(new Client(env.URL).sets(), { status: 401, code: "unauthorized" });
  await assert.rejects(new Client(env.URL, { key: env.READ_KEY }).delete("row"), { status: 403, code: "forbidden" });
});

test("malformed arguments are named", async () => {
  for (const [arrays, message] of [
    [{ spheres: [ROW[0], [1, 2, 3]] }, "spheres[1] must be 4 numbers"],
    [{ spheres: [[0, null, 0, 1]] }, "spheres[0] must be 4 numbers"],
    [{ spheres: [0, 0, "1", 1] }, "spheres[2] must be a number"],
    [{ spheres: new Float32Array(6) }, "spheres has 6 numbers, not rows of 4"],
    [{ spheres: ROW, ids: [0, 1.5, 2] }, "ids[1] must be an integer below 2^53"],
    [{ spheres: ROW, ids: [0n, 1n, 2n ** 64n + 2n] }, "ids[2] must be an integer below 2^53"],
    [{ spheres: ROW, weights: 2 }, "weights must be an array"],
    [{ spheres: ROW, channels: [1, 2, 3] }, "channels must be an object with an array for each name"],
    [{ spheres: ROW, channels: { mass: [1, "2", 3] } }, "channels.mass[1] must be a number"],
    [ROW, /\{ spheres \}/],
  ]) {
    await assert.rejects(client.put("row", arrays), { name: "TypeError", message });
  }
  await assert.rejects(client.upload("row", "", { format: "csv" }), /format must be/);
  for (const url of ["localhost:8470", "/api"]) assert.throws(() => new Client(url), /must start with http/);
});

test("a signal aborts a call that is under way", async () => {
  const controller = new AbortController();
  const reason = new TypeError("no longer needed");
  await withServer(
    () => controller.abort(reason),
    (url) => assert.rejects(new Client(url).rays("row", X_RAY, { signal: controller.signal }), reason),
  );
});

test("a proxy's prefix is kept, and its errors are told apart", async () => {
  const refuse = (_, response) => response.writeHead(503, { "Retry-After": "2" }).end("<h1>No backend</h1>");
  await withServer(refuse, async (url) => {
    const proxied = new Client(`${url}/gpu`);
    await assert.rejects(proxied.sets(), { status: 503, code: "http_error", retryAfter: 2, message: /gpu\/v1\/sets/ });
    assert.equal(await proxied.ready(), false);
  });
});

test("a broken connection is unreachable", async () => {
  const hangUp = (request) => request.socket.destroy();
  await withServer(hangUp, async (url) => {
    await assert.rejects(new Client(url).sets(), { status: 0, code: "unreachable", message: new RegExp(url) });
    assert.equal(await new Client(url).healthy(), false);
  });
});
