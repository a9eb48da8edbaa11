import { h } from "../core/dom.js";
import { button, iconButton } from "../parts/controls.js";

const JUMP = 10;
const HELP = [
  ["← →", "Previous and next frame"],
  ["Shift ← →", `Back and forward ${JUMP} s`],
  ["Space", "Play or pause"],
  ["Home End", "First and last frame"],
  ["+ −", "Zoom the timeline; so does Ctrl with the wheel"],
  ["B", "Hide or show the boxes"],
  ["/", "Ask a question"],
];

export function listenToKeys({ player, transport, timeline, panel }, signal) {
  function move(direction, event) {
    if (event.shiftKey) player.seek(player.time + direction * JUMP);
    else if (!(event.repeat && player.isWaiting)) player.step(direction); // a held key must not build a queue
  }
  const actions = new Map([
    ["ArrowLeft", (event) => move(-1, event)],
    ["ArrowRight", (event) => move(1, event)],
    [" ", () => player.toggle()],
    ["Home", () => player.seekEnd(-1)],
    ["End", () => player.seekEnd(1)],
    ["+", () => timeline.zoom(0.5)],
    ["=", () => timeline.zoom(0.5)],
    ["-", () => timeline.zoom(2)],
    ["b", () => transport.toggleBoxes()],
    ["/", () => panel.focus()],
  ]);
  function onKey(event) {
    const action = actions.get(event.key === "B" ? "b" : event.key);
    if (!action || event.ctrlKey || event.metaKey || event.altKey || usesKey(event)) return;
    event.preventDefault();
    action(event);
  }
  addEventListener("keydown", onKey, { signal });
}

/** Whether the focused control has its own use for the key. */
function usesKey({ target, key }) {
  if (target.closest("dialog, select, textarea, input:not(.scrubber, [type=checkbox])")) return true;
  return key === " " && target.matches("button, summary, [type=checkbox]");
}

export function keysButton() {
  const rows = HELP.map(([keys, action]) => [
    h(
      "dt",
      keys.split(" ").map((key) => h("kbd", key)),
    ),
    h("dd", action),
  ]);
  const content = h(
    "div.stack",
    h("h2", "Keys"),
    h("dl.keys", rows),
    button("Close", () => dialog.close()),
  );
  const dialog = h("dialog", { "aria-label": "Keys" }, content);
  return [iconButton("keys", "Keys", () => dialog.showModal()), dialog];
}
