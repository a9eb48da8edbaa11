// The state lives after the "#", which the browser never sends, so no question reaches a proxy's log.

const PAUSE_MS = 350; // browsers refuse more frequent changes of address
let timer = null;
let pending = null;
addEventListener("hashchange", () => {
  pending = null;
});
// Back must return to the state in which a link was followed.
addEventListener("click", (event) => event.target.closest?.("a") && writePending(), { capture: true });

export function readAddress() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { view: view || "library", parameters: new URLSearchParams(query) };
}

/** Empty values are left out, and a list repeats its name. */
export function link(view, state = {}) {
  const pairs = Object.entries(state).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const kept = pairs.filter(([, value]) => value != null && value !== "" && value !== false);
  const query = String(new URLSearchParams(kept)).replaceAll("%2C", ",");
  return `#/${view}${query && `?${query}`}`;
}

export function momentLink({ video, source, start, end }, more = {}) {
  return link("operation", { video, source, t: start, mark: end != null && `${start}-${end}`, ...more });
}

/** For what changes all the time, such as the playhead. The latest is written after each pause. */
export function updateAddress(view, state) {
  pending = { from: location.hash, to: link(view, state) };
  timer ??= setTimeout(() => {
    timer = null;
    writePending();
  }, PAUSE_MS);
}

function writePending() {
  if (pending?.from === location.hash && pending.to !== location.hash) history.replaceState(null, "", pending.to);
  pending = null;
}

/** For a step that Back should undo, such as a search. */
export function pushAddress(view, state) {
  writePending();
  if (location.hash !== link(view, state)) history.pushState(null, "", link(view, state));
}

export function numberFrom(parameters, name, fallback) {
  const value = Number.parseFloat(parameters.get(name));
  return Number.isFinite(value) && value >= 0 ? value : fallback;
}

/** One of the choices, by default the first. */
export function choiceFrom(parameters, name, choices) {
  return choices.includes(parameters.get(name)) ? parameters.get(name) : choices[0];
}

export function spanFrom(parameters, name) {
  const [start, end] = (parameters.get(name) ?? "").split("-").map(Number.parseFloat);
  return start < end && Number.isFinite(end) ? { start, end } : null;
}
