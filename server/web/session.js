// The page's connection to the daemon, and the key that it uses.
import { Client } from "/client/index.js";

/** @import { ClientOptions } from "/client/index.js" */

/** Stands for the page in the daemon's log. */
export const PAGE_NAME = "raysphere-page";

export const currentKey = () => sessionStorage.getItem("key") ?? "";

/** @param {string} key */
export const useKey = (key) => sessionStorage.setItem("key", key);

/** @param {ClientOptions} [options] */
export const client = (options) => new Client(location.origin, { key: currentKey(), name: PAGE_NAME, ...options });
