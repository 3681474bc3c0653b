// The state of the page, and what each action does to it.
import { Client, RaysphereError } from "/client/index.js";
import { Camera } from "./camera.js";
import { bindControls, pixelPitch } from "./controls.js";
import { bindDialogs } from "./dialogs.js";
import { byId, countOf, find, latestSignal, showProblem } from "./dom.js";
import { showQueries, showSets } from "./listings.js";
import { Picture } from "./picture.js";
import { castRay, overlayRay, segmentThrough, showRay } from "./ray.js";
import { Scene } from "./scene.js";

/** @import { SetInfo } from "/client/index.js" */
/** @import { CastRay } from "./ray.js" */

const LOG_ROWS = 50;

const [keyField, cut, thicken] = ["#key", "#cut", "#thicken"].map((selector) => find(selector, HTMLInputElement));
const signals = { sets: latestSignal(), ray: latestSignal(), log: latestSignal() };

let key = sessionStorage.getItem("key") ?? "";
let client = new Client(location.origin, { key });
let camera = new Camera();
/** @type {SetInfo | undefined} */
let set;
/** @type {Scene | null} */
let scene = null;
/** @type {CastRay | null} */
let ray = null;

const picture = new Picture({
  onDone(frame) {
    if (frame.cost.hits === 0) explain("No sphere covers a pixel here. Use Thicken to show the small ones.");
    refreshLog().catch(report);
  },
  onError: report,
});

/** @param {unknown} error */
function report(error) {
  showProblem(error);
  if (!(error instanceof RaysphereError && error.code === "unauthorized")) return;
  byId("problem").textContent = key
    ? "The daemon does not accept this key."
    : "This daemon needs a key. Enter it above.";
  keyField.focus();
}

/**
 * Says why there is nothing to see.
 * @param {string} reason
 */
function explain(reason) {
  byId("placeholder").textContent = reason;
}

/** Reads everything anew, and shows the set that the URL names, or else the first. */
async function refresh() {
  const signal = signals.sets();
  const [sets, devices] = await Promise.all([client.sets({ signal }), client.devices({ signal })]);
  byId("problem").textContent = "";
  byId("device").textContent = devices.find((device) => device.selected)?.name ?? "";

  const previous = set;
  set = sets.find(({ name }) => `#${name}` === location.hash) ?? sets.at(0);
  showSets(sets, set);
  if (set?.name !== previous?.name || set?.version !== previous?.version) {
    picture.clear();
    setRay(null);
  }
  if (set?.name === previous?.name) rebuildScene();
  else resetView();
  await refreshLog();
}

async function refreshLog() {
  showQueries(await client.queries({ limit: LOG_ROWS, signal: signals.log() }));
}

function resetView() {
  camera = new Camera();
  cut.value = thicken.value = "0";
  rebuildScene();
}

function rebuildScene() {
  scene = set?.bounds ? new Scene(set, set.bounds, { cut: cut.valueAsNumber, thicken: thicken.valueAsNumber }) : null;
  if (scene) redraw();
  else if (!set) explain("There are no sets yet. Generate one, or upload a file.");
  else explain(set.resident ? "This set is empty." : "This set is on disk, but the device has no room for it.");
}

function redraw() {
  if (!scene) return;
  explain("");
  picture.draw({ client, scene, camera });
  overlayRay(ray, camera);
}

/** @param {CastRay | null} chosen */
function setRay(chosen) {
  signals.ray();
  ray = chosen;
  showRay(ray, key !== "");
  overlayRay(ray, camera);
  picture.highlight(ray?.hits.map((hit) => hit.id) ?? []);
}

/**
 * @param {number} x
 * @param {number} y
 */
async function pick(x, y) {
  if (!scene) return;
  const segment = segmentThrough(scene, camera, { x, y, pitch: pixelPitch() });
  setRay(segment && (await castRay(client, scene, segment, signals.ray())));
  await refreshLog();
}

async function deleteSet() {
  if (!set || !confirm(`Delete the set "${set.name}"?`)) return;
  const { name, version } = set;
  await client.delete(name, { ifMatch: version });
  byId("notice").textContent = `Deleted ${name}.`;
  await refresh();
}

bindControls({
  move(change) {
    camera = change(camera);
    redraw();
  },
  pick: (x, y) => pick(x, y).catch(report),
});

bindDialogs(
  () => client,
  ({ name, count, skippedLines }) => {
    const skipped = skippedLines ? `, after skipping ${countOf(skippedLines, "title line")}` : "";
    byId("notice").textContent = `Loaded ${countOf(count, "sphere")} into ${name}${skipped}.`;
    history.pushState(null, "", `#${name}`);
    refresh().catch(report);
  },
);

byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  key = keyField.value.trim();
  sessionStorage.setItem("key", key);
  client = new Client(location.origin, { key });
  refresh().catch(report);
});

byId("copy").hidden = !navigator.clipboard; // Browsers offer it only on localhost and over HTTPS.
byId("copy").addEventListener("click", () => navigator.clipboard.writeText(byId("curl").textContent).catch(report));
byId("delete").addEventListener("click", () => deleteSet().catch(report));
byId("refresh").addEventListener("click", () => refresh().catch(report));
byId("reset").addEventListener("click", resetView);
cut.addEventListener("input", rebuildScene);
thicken.addEventListener("input", rebuildScene);
addEventListener("hashchange", () => refresh().catch(report));
new ResizeObserver(redraw).observe(byId("stage"));

keyField.value = key;
refresh().catch(report);
