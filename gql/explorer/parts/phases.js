import { h, percent } from "../core/dom.js";
import { capitalised, span, words } from "../core/format.js";

// Paul Tol's light scheme: colour-blind readers can tell it apart, and dark text is legible on it.
const COLOURS = ["#eedd88", "#77aadd", "#ee8866", "#44bb99", "#99ddff", "#ffaabb", "#bbcc33", "#aaaa00"];
const GOLDEN_ANGLE = 137.5; // further hues never repeat

/** `known` is the procedure's phases, so that a phase has one colour everywhere. */
export function phaseColour(name, known) {
  const place = known.indexOf(name);
  return COLOURS[place] ?? `hsl(${place * GOLDEN_ANGLE} 45% 72%)`;
}

export function phaseName(name) {
  return capitalised(words(name));
}

/** The style that puts an interval in its place, in an element that spans `view`. */
export function placed({ start, end }, view) {
  const length = view.end - view.start;
  const [from, to] = [Math.max(start, view.start), Math.min(end, view.end)];
  return { left: percent((from - view.start) / length), width: percent(Math.max(0, to - from) / length) };
}

/** A phase that goes on in another source is drawn as one. */
function joined(phases) {
  const found = [];
  for (const { name, start, end, source } of phases) {
    if (found.at(-1)?.name !== name || found.at(-1).end !== start) found.push({ name, start, sources: new Set() });
    Object.assign(found.at(-1), { end }).sources.add(source);
  }
  return found;
}

export function phaseBlocks(phases, known, view, isLabelled = false) {
  const isMixed = phases.some(({ source }) => source !== phases[0].source);
  return joined(phases)
    .filter((phase) => phase.end > view.start && phase.start < view.end)
    .map((phase) => {
      const style = { ...placed(phase, view), background: phaseColour(phase.name, known) };
      const name = phaseName(phase.name);
      const title = `${name}, ${span(phase)}${isMixed ? `, from ${[...phase.sources].join(" and ")}` : ""}`;
      return h("span.phase", { style, title }, isLabelled && h("span", name));
    });
}
