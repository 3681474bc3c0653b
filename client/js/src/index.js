// The public surface of the raysphere client. index.d.ts describes it.
export { Client } from "./client.js";
export { RaysphereError } from "./error.js";
export { Grid, Surfaces } from "./probes.js";
