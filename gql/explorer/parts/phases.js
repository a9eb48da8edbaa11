import { h, percent } from "../core/dom.js";
import { capitalised, span, words } from "../core/format.js";

// Paul Tol's light scheme: colour-blind readers can tell it apart, and dark text is legible on it.
const COLOURS = ["#eedd88", "#77aadd", "#ee8866", "#44bb99", "#99ddff", "#ffaabb", "#bbcc33", "#aaaa00"];

/** `known` is the vocabulary's phases, so that a phase has one colour everywhere. */
export function phaseColour(name, known) {
  return COLOURS[known.indexOf(name) % COLOURS.length];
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

export function phaseBlocks(phases, known, view, isLabelled = false) {
  return phases
    .filter((phase) => phase.end > view.start && phase.start < view.end)
    .map((phase) => {
      const style = { ...placed(phase, view), background: phaseColour(phase.name, known) };
      const name = phaseName(phase.name);
      return h("span.phase", { style, title: `${name}, ${span(phase)}` }, isLabelled && h("span", name));
    });
}
