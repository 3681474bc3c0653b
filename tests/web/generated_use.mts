// The main job through the types that openapi-typescript makes. test_generated_clients.py compiles and runs it.
import createClient from "openapi-fetch";
import type { paths } from "./api.js";

declare const process: { argv: string[] };

const client = createClient<paths>({ baseUrl: process.argv[2] });
const path = { name: "typescript" };

const spheres = [
  [3, 0, 0, 1],
  [4, 0, 0, 1],
];
const written = await client.PUT("/v1/sets/{name}", {
  params: { path },
  body: { spheres, channels: { mass: [1, 5] } },
});
const ray = await client.GET("/v1/sets/{name}/rays", {
  params: { path, query: { origin: "0,0,0", direction: "1,0,0", fields: "id,exit" } },
});
const intervals = await client.POST("/v1/sets/{name}/rays", {
  params: { path },
  body: { rays: [{ origin: [0, 0, 0], direction: [1, 0, 0] }], mode: "intervals" },
});
const map = await client.POST("/v1/sets/{name}/rays", {
  params: { path },
  body: {
    grid: { origin: [0, 0, 0], steps: [[0, 2, 0]], shape: [2], direction: [1, 0, 0] },
    mode: "sum",
    channels: ["mass"],
  },
});
const refused = await client.GET("/v1/sets/{name}", { params: { path: { name: "absent" } } });

console.log(
  JSON.stringify([
    written.data?.channels,
    ray.data?.results?.[0].hits?.map((hit) => hit.exit),
    intervals.data?.results?.[0].intervals?.map((interval) => interval.exit),
    map.data?.results?.map((result) => result.sum),
    refused.error?.code,
  ]),
);
