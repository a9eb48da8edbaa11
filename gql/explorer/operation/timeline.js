// Phases, instruments and actions over time.

import { fill, h, percent } from "../core/dom.js";
import { capitalised, clock } from "../core/format.js";
import { clamp, ticks, timeStep, whenResized } from "../core/scales.js";
import { iconButton } from "../parts/controls.js";
import { phaseBlocks, phaseName } from "../parts/phases.js";
import { notice } from "../parts/states.js";
import { bars, gaps, groupLanes, laneRow } from "./lanes.js";
import { holdsTime, stretchBlocks } from "./sources.js";
import { followPointer } from "./timeline-pointer.js";

const SHORTEST_VIEW = 4;
const TICK_SPACING = 80;

export function createTimeline({ video, phaseNames, zoom, signal, onSeek, onZoom }) {
  const length = video.duration || 1;
  const laneOfRow = new WeakMap();
  const closedGroups = new Set();
  let view = fitted(zoom?.start ?? 0, zoom ? zoom.end - zoom.start : length);
  let time = 0;
  let width = 0;
  let unseenTime = [];
  let shownPhases = [];
  let stretches = [];

  const ruler = h("div.track.ruler");
  const phases = h("div.track.phases");
  const phaseNow = h("span.muted");
  const phaseRow = h("div.row.phase-row", { hidden: true }, h("span.name", "Phase", phaseNow), phases);
  const sources = h("div.track.phases");
  const sourceRow = h("div.row.source-row", { hidden: true }, h("span.name", "Source"), sources);
  const [outside, marks] = [h("div.row.outside"), h("div.row.marks")];
  const groups = h("div.groups");
  const [unseen, playhead] = [h("div.unseen"), h("div.playhead")];
  const zoomOut = iconButton("minus", "Zoom out", () => zoomBy(2));
  const zoomIn = iconButton("plus", "Zoom in", () => zoomBy(0.5));
  const showAll = iconButton("fit", "Show the whole operation", () => zoomBy(Infinity));
  const head = h(
    "div.head",
    h("div.row", h("div.name.zoom", h("h2", "Timeline"), zoomOut, zoomIn, showAll), ruler),
    phaseRow,
    sourceRow,
    outside,
    marks,
  );
  const sheet = h("div.sheet", head, groups, h("div.layers", unseen, playhead));
  const tip = followPointer(sheet, ruler, {
    view: () => view,
    laneOf: (row) => laneOfRow.get(row),
    isUnseen: (seconds) => unseenTime.some((gap) => holdsTime(gap, seconds)),
    onSeek,
    onPan: (seconds) => look(view.start + seconds, view.seconds),
    onZoom: zoomBy,
  });

  function fitted(start, wanted) {
    const seconds = clamp(wanted, Math.min(SHORTEST_VIEW, length), length);
    const from = clamp(start, 0, length - seconds);
    return { start: from, end: from + seconds, seconds };
  }

  function share(seconds) {
    return (seconds - view.start) / view.seconds;
  }

  function look(start, seconds) {
    view = fitted(start, seconds);
    draw();
    onZoom(view.seconds < length ? view : null);
  }

  function zoomBy(factor, pivot = clamp(time, view.start, view.end)) {
    const { seconds } = fitted(0, view.seconds * factor);
    look(pivot - share(pivot) * seconds, seconds);
  }

  function draw() {
    const times = width ? ticks(view.start, view.end, timeStep((view.seconds * TICK_SPACING) / width)) : [];
    const roomy = times.filter((tick) => (1 - share(tick)) * width > TICK_SPACING / 2);
    const labels = roomy.map((tick) => h("span", { style: { left: percent(share(tick)) } }, clock(tick)));
    fill(ruler, labels);
    fill(phases, phaseBlocks(shownPhases, phaseNames, view, true));
    fill(sources, stretchBlocks(stretches, view));
    // One hatched sheet, cut to shape, so that its lines run on from gap to gap.
    const sides = unseenTime.map(({ start, end }) => [start, end].map((edge) => percent(clamp(share(edge), 0, 1))));
    unseen.style.clipPath = `polygon(0 0${sides.map(([a, b]) => `,${a} 0,${a} 100%,${b} 100%,${b} 0`).join("")})`;
    for (const lane of sheet.querySelectorAll(".bars"))
      lane.setAttribute("viewBox", `${view.start} 0 ${view.seconds} 1`);
    zoomOut.disabled = showAll.disabled = view.seconds === length;
    drawPlayhead();
  }

  function drawPlayhead() {
    playhead.hidden = share(time) < 0 || share(time) > 1;
    playhead.style.transform = `translateX(${share(time) * width}px)`;
  }

  function fillHeadRow(row, name, events) {
    fill(row, h("span.name", capitalised(name)), h("div.track", bars(events))).hidden = !events.length;
    laneOfRow.set(row, { name, events });
    draw();
  }

  function groupOf({ title, kind, fact, lanes }, run) {
    const isMixed = run.source.includes("+");
    const rows = lanes.map((lane) => {
      const next = () => lane.events.find(({ start }) => start > time) ?? lane.events[0];
      const row = laneRow(lane, kind, isMixed, () => onSeek(next().start));
      laneOfRow.set(row, { ...lane, isMixed });
      return row;
    });
    const none = run.covers.includes(fact) ? "none" : "not recorded";
    const summary = h("summary", title, h("span.muted", rows.length ? String(rows.length) : none));
    const ontoggle = ({ target }) => (target.open ? closedGroups.delete(title) : closedGroups.add(title));
    return h("details", { open: !closedGroups.has(title), ontoggle }, summary, rows);
  }

  function showGroups(content, unseenGaps = []) {
    unseenTime = unseenGaps;
    fill(groups, content);
    draw();
  }

  function namePhase() {
    const phase = shownPhases.find((each) => holdsTime(each, time));
    const name = phase ? phaseName(phase.name) : "";
    if (name !== phaseNow.textContent) phaseNow.textContent = name;
  }

  fillHeadRow(outside, "out of the body", video.outOfBody ?? []);
  whenResized(ruler, signal, (newWidth) => {
    width = newWidth;
    draw();
  });

  return {
    element: h("section.panel.timeline", { "aria-label": "Timeline" }, sheet, tip),
    zoom: zoomBy,
    mark: (intervals) => fillHeadRow(marks, "found", intervals),
    /** In place of the lanes, while they load or if they cannot. */
    showInstead(content) {
      sourceRow.hidden = true;
      showGroups(content);
    },
    showPhases(given) {
      shownPhases = given;
      phaseRow.hidden = !given.length;
      namePhase();
      draw();
    },
    showRun(run, { lanes, truncated }, minScore) {
      sourceRow.hidden = !run.source.includes("+");
      stretches = sourceRow.hidden ? [] : run.stretches;
      const cut = truncated && notice("This run has too many events to draw, so the later ones are missing.");
      showGroups([cut, groupLanes(lanes, minScore).map((group) => groupOf(group, run))], gaps(run.spans, length));
    },
    showTime(seconds) {
      const hasLeftView = seconds !== time && (share(seconds) < 0 || share(seconds) > 1);
      time = seconds;
      if (hasLeftView && !sheet.matches(":active")) look(seconds - view.seconds / 4, view.seconds);
      namePhase();
      drawPlayhead();
    },
  };
}
