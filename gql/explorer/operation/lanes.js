// The timeline's rows of events.

import { h, svg } from "../core/dom.js";
import { duration, words } from "../core/format.js";

const TOUCHING = 1e-4;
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
    .map(({ starts, ends, scores, sources, ...lane }) => ({
      ...lane,
      name: words([lane.subject, lane.verb, lane.target].filter(Boolean).join(" ")),
      events: episodes(
        starts
          .map((start, i) => ({ start, end: ends[i], score: scores[i], source: sources[i] }))
          .filter(({ score }) => score >= minScore),
      ),
    }))
    .filter((lane) => lane.events.length);
  // Lanes come in order of first event. Each instrument's actions are kept together.
  const subjects = [...new Set(kept.map((lane) => lane.subject))];
  kept.sort((a, b) => subjects.indexOf(a.subject) - subjects.indexOf(b.subject));
  return GROUPS.map((group) => ({ ...group, lanes: kept.filter(group.holds) }));
}

/** Events that touch are one episode, whose source changes from piece to piece. */
function episodes(events) {
  const found = [];
  for (const event of events) {
    const last = found.at(-1);
    if (last && event.start - last.end < TOUCHING) Object.assign(last, { end: event.end }).pieces.push(event);
    else found.push({ start: event.start, end: event.end, pieces: [event] });
  }
  return found;
}

/** Intervals drawn in seconds. The timeline zooms by setting the viewBox. With `labelled`, the rest is paler. */
export function bars(intervals, labelled) {
  const outline = (shown) => shown.map(({ start, end }) => `M${start} 0H${end}V1H${start}z`).join("");
  return svg(
    "svg.bars",
    { preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("path", { d: outline(intervals), class: labelled && "predicted" }),
    labelled && svg("path", { d: outline(labelled) }),
  );
}

export function laneRow(lane, kind, isMixed, onNext) {
  const seconds = lane.events.reduce((total, { start, end }) => total + end - start, 0);
  const title = `${lane.name}: ${duration(seconds)} in all. Click for the next time.`;
  const name = h("button.name", { type: "button", title, onclick: onNext }, lane.name);
  const labelled = isMixed && lane.events.flatMap(({ pieces }) => pieces).filter(({ source }) => source !== "model");
  return h(`div.row.lane.${kind}`, name, h("div.track", bars(lane.events, labelled)));
}

/** The time that none of the spans covers. */
export function gaps(spans, length) {
  const starts = [0, ...spans.map((span) => span.end)];
  return starts
    .map((start, i) => ({ start, end: spans[i]?.start ?? length }))
    .filter((gap) => gap.end - gap.start > 0.01);
}
