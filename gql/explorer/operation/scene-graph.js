// A scene as two columns, instruments and what they act on. Unlike a force layout, it holds still during play.

import { svg } from "../core/dom.js";
import { withScore, words } from "../core/format.js";
import { clamp, shortened, textWidth } from "../core/scales.js";
import { edgeMark, objectMark } from "./lighting.js";

const [TALL_NODE, FLAT_NODE] = [36, 22]; // a crowded graph drops its nodes' second line
const [TIGHTEST_GAP, WIDEST_ROW] = [4, 64];
const [MARGIN, WIDEST_GRAPH] = [10, 620];
const [NAME_SIZE, VERB_SIZE, VERB_HEIGHT] = [12, 11, 18];
const BACKWARDS = new Map([
  ["left_of", "right of"],
  ["above", "below"],
  ["within", "containing"],
]);

export function sceneGraph(scene, roomWidth, roomHeight) {
  const width = Math.min(roomWidth, WIDEST_GRAPH);
  const columns = columnsOf(scene);
  const rows = Math.max(...columns.map((column) => column.length));
  const heightWith = (size) => rows * (size + TIGHTEST_GAP) + MARGIN;
  const nodeHeight = heightWith(TALL_NODE) <= roomHeight ? TALL_NODE : FLAT_NODE;
  const height = Math.max(Math.floor(roomHeight), heightWith(nodeHeight));
  const places = new Map();
  columns.forEach((column, side) => {
    const longest = Math.max(...column.map((item) => textWidth(words(item.name), NAME_SIZE)));
    const length = clamp(longest + 22, Math.max(92, 0.22 * width), 0.46 * width);
    const row = Math.min(WIDEST_ROW, (height - MARGIN) / column.length);
    const left = side ? width - MARGIN - length : MARGIN;
    column.forEach((item, i) => {
      const y = height / 2 + (i - (column.length - 1) / 2) * row;
      places.set(item.id, { left, length, y, x: side ? left : left + length, inwards: side ? -1 : 1 });
    });
  });
  const curveOf = (edge) => curve(places.get(edge.subject), places.get(edge.object));
  const verbs = [];
  return svg(
    "svg.scene-graph",
    { width, height, role: "group", "aria-label": "The frame's scene graph" },
    scene.edges
      .filter((edge) => !edge.isAction)
      .map((edge) => svg("path.spatial", { ...edgeMark(edge), d: curveOf(edge).d })),
    scene.edges.filter((edge) => edge.isAction).map((edge) => action(edge, curveOf(edge), verbs)),
    columns.flat().map((item) => node(item, places.get(item.id), nodeHeight, scene)),
  );
}

function columnsOf({ objects, edges }) {
  const actors = new Set(edges.filter((edge) => edge.isAction).map((edge) => edge.subject));
  const isLeft = (item) => item.kind === "INSTRUMENT" || (item.kind === "THING" && actors.has(item.id));
  const sorted = [...objects.values()].sort(
    (a, b) => a.name.localeCompare(b.name) || (a.track ?? a.id) - (b.track ?? b.id),
  );
  return [sorted.filter(isLeft), sorted.filter((item) => !isLeft(item))];
}

/** From one node's inner side to another's. Within a column it bows towards the middle. */
function curve(from, to) {
  const reach =
    from.inwards === to.inwards ? 24 + Math.min(60, Math.abs(to.y - from.y) / 4) : Math.abs(to.x - from.x) / 2;
  const [first, second] = [from.x + from.inwards * reach, to.x + to.inwards * reach];
  return {
    d: `M${from.x} ${from.y}C${first} ${from.y} ${second} ${to.y} ${to.x} ${to.y}`,
    middle: { x: (from.x + to.x + 3 * (first + second)) / 8, y: (from.y + to.y) / 2 },
    to,
  };
}

function action(edge, { d, middle, to }, taken) {
  const text = withScore(edge.predicate, edge.score);
  const length = textWidth(text, VERB_SIZE) + 12;
  const rows = [0, 1, -1, 2, -2].map((row) => middle.y + row * (VERB_HEIGHT + 1));
  const y = rows.find((row) => taken.every((other) => Math.abs(other - row) > VERB_HEIGHT)) ?? middle.y;
  taken.push(y);
  return svg(
    "g.action",
    edgeMark(edge),
    svg("path.line", { d }),
    svg("path.head", { d: `M${to.x} ${to.y}l${8 * to.inwards} -4.5v9z` }),
    svg("rect", { x: middle.x - length / 2 - 3, y: y - VERB_HEIGHT / 2, width: length, height: VERB_HEIGHT, rx: 4 }),
    svg("text", { x: middle.x - 3, y, "font-size": VERB_SIZE }, text),
  );
}

function node(item, { left, length, y }, height, scene) {
  const details = [item.score < 1 && item.score.toFixed(2), !item.box && "no box"];
  const detail = height === TALL_NODE && details.filter(Boolean).join(" · ");
  const radius = item.kind === "INSTRUMENT" ? 5 : height / 2; // so that colour is not the only sign of its kind
  const x = left + length / 2;
  const name = shortened(words(item.name), NAME_SIZE, length - 14);
  return svg(
    `g.node.${item.kind.toLowerCase()}${item.box ? "" : ".unboxed"}`,
    { ...objectMark(item), tabindex: 0, role: "img", "aria-label": describe(item, scene) },
    svg("rect", { x: left, y: y - height / 2, width: length, height, rx: radius }),
    svg("text.name", { x, y: detail ? y - 6 : y, "font-size": NAME_SIZE }, name),
    detail && svg("text.detail", { x, y: y + 8 }, detail),
  );
}

/** An object's spatial edges in words: "hook (center): left of liver, gut; within liver". */
export function describe(item, { objects, edges }) {
  const others = new Map();
  for (const { subject, predicate, object, isAction } of edges) {
    if (isAction || (subject !== item.id && object !== item.id)) continue;
    const read = subject === item.id ? predicate : (BACKWARDS.get(predicate) ?? predicate);
    const placing = read === "horizontal" ? "beside" : words(read);
    others.set(placing, [
      ...(others.get(placing) ?? []),
      words(objects.get(subject === item.id ? object : subject).name),
    ]);
  }
  const placings = [...others].map(([placing, names]) => `${placing} ${[...new Set(names)].join(", ")}`);
  const name = withScore(item.name, item.score) + (item.location ? ` (${item.location})` : "");
  return [name, placings.join("; ")].filter(Boolean).join(": ");
}
