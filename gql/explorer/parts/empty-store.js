import { h } from "../core/dom.js";
import { emptyState } from "./states.js";

const STEPS = [
  ["Try it on a drawn, synthetic operation", "graphkb demo"],
  ["Run the models on your own videos", "graphkb ingest videos/"],
  ["Load labels that you already have", "graphkb import cholect50 CholecT50/"],
];

export function emptyStore() {
  const steps = STEPS.map(([purpose, command]) => [h("dt", purpose), h("dd", h("code", command))]);
  return emptyState(
    "There are no operations yet",
    "Add some with the Library's button, or from a terminal on the server's machine.",
    h("dl.steps", steps),
  );
}
