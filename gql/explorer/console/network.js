// The nodes and relationships in a Cypher result, drawn. Nodes can be dragged, and show their properties.

import { fill, h, svg } from "../core/dom.js";
import { number, words } from "../core/format.js";
import { shortened } from "../core/scales.js";
import { notice } from "../parts/states.js";
import { isEdge, isNode, literal } from "../parts/table.js";
import { allowPanAndZoom, whenDragged } from "./dragging.js";
import { layOut } from "./force-layout.js";

const MOST_NODES = 150;
const MOST_TYPES = 3; // named on one arrow
const [RADIUS, BEND, FONT_SIZE, MOST_STRETCH] = [13, 28, 12, 4];
const MARGIN = { x: 90, y: 50 };
const LABEL_PLACE = 0.35; // along an edge: long edges tend to cross at their middles
const SMALLEST_VIEW = { width: 760, height: 440 }; // so that a small graph is not blown up
const KINDS = new Map([
  ["Instrument", "instrument"],
  ["Anatomy", "anatomy"],
  ["Event", "action"],
]);

export function graphIn(rows) {
  const [nodes, edges] = [new Map(), new Map()];
  function collect(value) {
    // A relationship's end that the query did not return has no labels, and must not replace one that it did.
    if (isNode(value)) nodes.set(value.id, value.labels.length ? value : (nodes.get(value.id) ?? value));
    else if (isEdge(value)) edges.set(`${value.start} ${value.type} ${value.end}`, value);
    else if (value && typeof value === "object") Object.values(value).forEach(collect);
  }
  collect(rows);
  for (const id of [...edges.values()].flatMap(({ start, end }) => [start, end]))
    collect({ id, labels: [], properties: {} });
  return { nodes: [...nodes.values()], edges: [...edges.values()] };
}

export function network(graph) {
  const byId = new Map(graph.nodes.slice(0, MOST_NODES).map((node) => [node.id, { ...node }]));
  const nodes = [...byId.values()];
  const edges = graph.edges
    .map((edge) => ({ ...edge, from: byId.get(edge.start), to: byId.get(edge.end) }))
    .filter(({ from, to }) => from && to);
  layOut(nodes, edges);
  const details = h(
    "div.properties",
    h("p.muted", "Choose a node to see its properties. Drag to move, and hold Ctrl and scroll to zoom."),
  );
  const canvas = svg("svg", { viewBox: spread(nodes), role: "group", "aria-label": "The result as a graph" });
  const links = linksOf(edges);
  allowPanAndZoom(canvas);

  function select(node) {
    const rows = Object.entries(node.properties).map(([name, value]) => [h("dt", name), h("dd", literal(value))]);
    fill(details, h("h3", node.labels.join(", ") || "A node that the query did not return"), h("dl.facts", rows));
  }

  function drawNode(node) {
    const place = () => element.setAttribute("transform", `translate(${node.x} ${node.y})`);
    const element = svg(
      "g.vertex",
      { class: KINDS.get(node.labels[0]), tabindex: 0, onfocus: () => select(node) },
      svg("circle", { r: RADIUS }),
      svg("text", { y: RADIUS + 11, "font-size": FONT_SIZE }, shortened(caption(node), FONT_SIZE, 170)),
    );
    whenDragged(element, canvas, ({ x, y }) => {
      Object.assign(node, { x, y });
      place();
      for (const link of links) if (link.from === node || link.to === node) link.place();
    });
    place();
    return element;
  }

  fill(
    canvas,
    links.map((link) => link.element),
    nodes.map(drawNode),
  );
  const cut =
    graph.nodes.length > MOST_NODES &&
    notice(`Only ${MOST_NODES} of the ${number(graph.nodes.length)} nodes are drawn.`);
  return [cut, h("div.panel.network", canvas, details)];
}

function caption({ labels, properties }) {
  const { name, key, source, time, id } = properties;
  if (name !== undefined) return words(String(name));
  if (labels[0] === "Video") return String(id);
  const detail = key?.toString().replaceAll(",", " ") ?? source ?? (time === undefined ? "" : `${time} s`);
  return words(`${labels[0] ?? ""} ${detail}`).trim();
}

/** A tight graph is spread out, which makes room for its edges' names. Gives the viewBox that then holds it. */
function spread(nodes) {
  const [[x, width], [y, height]] = [
    ["x", "width"],
    ["y", "height"],
  ].map(([axis, side]) => {
    const [low, high] = [Math.min, Math.max].map((extreme) => extreme(...nodes.map((node) => node[axis])));
    const length = Math.max(high - low + 2 * MARGIN[axis], SMALLEST_VIEW[side]);
    const stretch = Math.min(MOST_STRETCH, (length - 2 * MARGIN[axis]) / (high - low));
    for (const node of nodes) node[axis] = (node[axis] - (low + high) / 2) * stretch;
    return [-length / 2, length];
  });
  return `${x} ${y} ${width} ${height}`;
}

/** One arrow for each ordered pair of nodes, naming all its types. Opposite arrows bend apart. */
function linksOf(edges) {
  const pairs = new Map();
  for (const { start, end, from, to, type } of edges) {
    const pair = `${start} ${end}`;
    pairs.set(pair, { from, to, types: [...(pairs.get(pair)?.types ?? []), type], reverse: `${end} ${start}` });
  }
  return [...pairs.values()].map(({ from, to, types, reverse }) => drawLink(from, to, types, pairs.has(reverse)));
}

function drawLink(from, to, types, isBent) {
  const names = types.length > MOST_TYPES ? `${types.length} types` : types.join(", ");
  const [line, head, label] = [svg("path.line"), svg("path.head", { d: "M0 0l-8 -4v8z" }), svg("text", names)];
  const element = svg("g.link", svg("title", types.join(", ")), line, from !== to && head, label);

  function place() {
    const [length, heading] = [Math.hypot(to.x - from.x, to.y - from.y), Math.atan2(to.y - from.y, to.x - from.x)];
    element.setAttribute("transform", `translate(${from.x} ${from.y}) rotate(${(heading * 180) / Math.PI})`);
    if (from === to) {
      line.setAttribute("d", `M-6 ${-RADIUS}a10 10 0 1 1 12 0`);
      label.setAttribute("y", -RADIUS - 25);
      return;
    }
    const bend = isBent ? BEND : 0;
    line.setAttribute("d", `M${RADIUS} 0Q${length / 2} ${bend} ${length - RADIUS - 4} 0`);
    head.setAttribute("transform", `translate(${length - RADIUS - 1} 0)`);
    label.setAttribute(
      "transform",
      `translate(${length * LABEL_PLACE} ${bend / 2}) rotate(${to.x < from.x ? 180 : 0})`,
    );
  }

  place();
  return { from, to, element, place };
}
