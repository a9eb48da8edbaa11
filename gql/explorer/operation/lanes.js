// The timeline's rows of events.

import { h, svg } from "../core/dom.js";
import { duration, words } from "../core/format.js";

const GROUPS = [
  {
    title: "Instruments",
    kind: "instrument",
    fact: "instruments",
    holds: (lane) => !lane.verb && lane.kind === "INSTRUMENT",
  },
  { title: "Actions", kind: "action", fact: "actions", holds: (lane) => lane.verb },
  { title: "Anatomy", kind: "anatomy", fact: "anatomy", holds: (lane) => !lane.verb && lane.kind !== "INSTRUMENT" },
];

/** Each group with its lanes, less the events that score too little. */
export function groupLanes(lanes, minScore) {
  const kept = lanes
    .map(({ starts, ends, scores, ...lane }) => ({
      ...lane,
      name: words([lane.subject, lane.verb, lane.target].filter(Boolean).join(" ")),
      events: starts
        .map((start, i) => ({ start, end: ends[i], score: scores[i] }))
        .filter(({ score }) => score >= minScore),
    }))
    .filter((lane) => lane.events.length);
  // Lanes come in order of first event. Each instrument's actions are kept together.
  const subjects = [...new Set(kept.map((lane) => lane.subject))];
  kept.sort((a, b) => subjects.indexOf(a.subject) - subjects.indexOf(b.subject));
  return GROUPS.map((group) => ({ ...group, lanes: kept.filter(group.holds) }));
}

/** Intervals drawn in seconds. The timeline zooms by setting the viewBox. */
export function bars(intervals) {
  const d = intervals.map(({ start, end }) => `M${start} 0H${end}V1H${start}z`).join("");
  return svg("svg.bars", { preserveAspectRatio: "none", "aria-hidden": "true" }, svg("path", { d }));
}

export function laneRow(lane, kind, onNext) {
  const seconds = lane.events.reduce((total, { start, end }) => total + end - start, 0);
  const title = `${lane.name}: ${duration(seconds)} in all. Click for the next time.`;
  const name = h("button.name", { type: "button", title, onclick: onNext }, lane.name);
  return h(`div.row.lane.${kind}`, name, h("div.track", bars(lane.events)));
}

/** The time that none of the spans covers. */
export function gaps(spans, length) {
  const starts = [0, ...spans.map((span) => span.end)];
  return starts
    .map((start, i) => ({ start, end: spans[i]?.start ?? length }))
    .filter((gap) => gap.end - gap.start > 0.01);
}
