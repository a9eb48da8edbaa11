// Whose account of the operation is shown. A source of null is the timeline that is resolved from them all.

import { h } from "../core/dom.js";
import { span, sourceName } from "../core/format.js";
import { placed } from "../parts/phases.js";

export const RUN_FIELDS = "source covers instruments spans { start end } stretches { source start end }";

/** A source that has only phases is worth choosing when another gives phases too. */
export function sourcesOf({ runs, phaseSources }) {
  return [...new Set([...runs.map((run) => run.source), ...(phaseSources.length > 1 ? phaseSources : [])])];
}

export function runOf(video, source) {
  return source === null || source.includes("+") ? video.run : (video.runs.find((run) => run.source === source) ?? null);
}

export function holdsTime({ start, end }, time) {
  return start <= time && time < end;
}

/** For a frame whose own run has no boxes: another run that has some at that time. */
export function boxedInstead(video, frame) {
  const hasBoxes = (run) => run.covers.includes("boxes");
  if (!frame || frame.hidden || hasBoxes(runOf(video, frame.source))) return null;
  return video.runs.find((run) => hasBoxes(run) && run.spans.some((each) => holdsTime(each, frame.start)));
}

export function stretchBlocks(stretches, view) {
  return stretches
    .filter(({ start, end }) => end > view.start && start < view.end)
    .map((stretch) => {
      const name = sourceName(stretch.source);
      const attributes = { class: stretch.source === "model" && "predicted", style: placed(stretch, view) };
      return h("span.phase", { ...attributes, title: `${name}, ${span(stretch)}` }, h("span", name));
    });
}
