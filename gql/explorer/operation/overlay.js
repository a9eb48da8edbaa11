// A scene's boxes and action arrows, in the pixels of the picture as it is displayed.

import { svg } from "../core/dom.js";
import { withScore, words } from "../core/format.js";
import { clamp, textWidth } from "../core/scales.js";
import { edgeMark, objectMark } from "./lighting.js";

const FONT_SIZE = 11;
const LABEL_HEIGHT = 17;
const ARROW_HEAD = 11;
const LABEL_WEIGHT = 5; // covering a label is worse than covering part of an instrument
// Where a label may go, best first: a side of its box, and how many rows below that side.
const ABOVE = [
  ["top", -1],
  ["bottom", 0],
  ["top", 0],
  ["top", -2],
];
const BELOW = [
  ["bottom", 0],
  ["bottom", 1],
  ["top", -2],
  ["bottom", -1],
  ["bottom", -2],
  ["bottom", -3],
];
const INSIDE = [
  ["top", 0],
  ["bottom", -1],
  ["top", 1],
  ["bottom", -2],
  ["top", -1],
  ["bottom", 0],
];

export function overlay(scene, width, height) {
  const pixels = (item) => item.box?.map((side, i) => side * (i % 2 ? height : width));
  const boxed = [...scene.objects.values()].filter((item) => item.box);
  const instruments = boxed.filter(isInstrument);
  const acts = scene.edges.filter((edge) => edge.isAction);
  const targets = acts.map((edge) => pixels(scene.objects.get(edge.object))).filter(Boolean);
  const label = labeller(width, height, instruments.map(pixels), targets.map(arrowHeadRoom));

  function box(item) {
    const [left, top, right, bottom] = pixels(item);
    return svg(
      `g.box.${item.kind.toLowerCase()}`,
      objectMark(item),
      svg("rect.outline", { x: left, y: top, width: right - left, height: bottom - top, rx: 2 }),
      label(withScore(item.name, item.score), pixels(item), isInstrument(item) ? ABOVE : INSIDE),
    );
  }

  function action(edge) {
    const [subject, target] = [edge.subject, edge.object].map((id) => scene.objects.get(id));
    const [from, to] = [pixels(subject), pixels(target)];
    const text = words([!from && subject.name, edge.predicate, target.name].filter(Boolean).join(" "));
    const name = label(text, from ?? [0, 0, width, height], BELOW);
    return svg("g.action", edgeMark(edge), from && to && arrow(centre(from), centre(to)), name);
  }

  // What matters most chooses its label's place first, and is drawn last.
  const tools = instruments.map(box);
  const actions = acts.map(action);
  return [boxed.filter((item) => !isInstrument(item)).map(box), actions, tools];
}

function isInstrument(item) {
  return item.kind === "INSTRUMENT";
}

function centre([left, top, right, bottom]) {
  return [(left + right) / 2, (top + bottom) / 2];
}

function arrowHeadRoom(target) {
  const [x, y] = centre(target);
  return [x - ARROW_HEAD, y - ARROW_HEAD, x + ARROW_HEAD, y + ARROW_HEAD];
}

function arrow([x1, y1], [x2, y2]) {
  const heading = Math.atan2(y2 - y1, x2 - x1);
  const barb = (turn) => `${x2 - ARROW_HEAD * Math.cos(heading + turn)} ${y2 - ARROW_HEAD * Math.sin(heading + turn)}`;
  const d = `M${x1} ${y1}L${x2} ${y2}M${barb(0.45)}L${x2} ${y2}L${barb(-0.45)}`;
  return [svg("path.halo", { d }), svg("path.arrow", { d }), svg("circle", { cx: x1, cy: y1, r: 3.5 })];
}

/** Each label takes the place round its box that hides the least of the instruments, arrows and earlier labels. */
function labeller(width, height, instrumentBoxes, arrowHeads) {
  const labels = [...arrowHeads];
  const hides = (place, others) => others.reduce((area, other) => area + overlap(place, other), 0);
  const cost = (place) => LABEL_WEIGHT * hides(place, labels) + hides(place, instrumentBoxes);
  return (text, [left, top, right, bottom], rows) => {
    const length = textWidth(text, FONT_SIZE) + 10;
    const places = rows.flatMap(([side, shift]) => {
      const y = clamp((side === "top" ? top : bottom) + shift * LABEL_HEIGHT, 0, height - LABEL_HEIGHT);
      const sides = [left, right - length].map((x) => clamp(x, 0, width - length));
      return sides.map((x) => [x, y, x + length, y + LABEL_HEIGHT]);
    });
    labels.push(places.reduce((best, place) => (cost(place) < cost(best) - 1 ? place : best)));
    const [x, y] = labels.at(-1);
    return svg(
      "g.label",
      svg("rect", { x, y, width: length, height: LABEL_HEIGHT, rx: 3 }),
      svg("text", { x: x + 5, y: y + LABEL_HEIGHT / 2, "font-size": FONT_SIZE }, text),
    );
  };
}

function overlap(a, b) {
  const shared = (axis) => Math.max(0, Math.min(a[axis + 2], b[axis + 2]) - Math.max(a[axis], b[axis]));
  return shared(0) * shared(1);
}
