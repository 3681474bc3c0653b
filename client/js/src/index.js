// The public surface of the raysphere client. index.d.ts describes it.
export { Client } from "./client.js";
export { RaysphereError } from "./error.js";
export { Grid } from "./grid.js";
export { Surfaces } from "./probes.js";
export { revive } from "./results.js";
