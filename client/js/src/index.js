// The public surface of the raysphere client.
export { Client } from "./client.js";
export { RaysphereError } from "./error.js";
export * from "./types.js";
