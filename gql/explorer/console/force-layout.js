// Places nodes so that edges are short and nodes do not overlap. The same graph always gets the same picture.

const ROUNDS = 250;
const EDGE_LENGTH = 120;
const REACH = 2 * EDGE_LENGTH; // farther nodes do not repel, or unconnected ones would fly off
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const [PULL_X, PULL_Y] = [0.12, 0.35]; // towards the middle; more from above and below, since screens are wide

/** Sets each node's x and y. An edge has its two nodes as `from` and `to`. */
export function layOut(nodes, edges) {
  nodes.forEach((node, i) => {
    const radius = EDGE_LENGTH * Math.sqrt(i + 0.5);
    [node.x, node.y] = [radius * Math.cos(i * GOLDEN_ANGLE), radius * Math.sin(i * GOLDEN_ANGLE)];
  });
  const neighbours = new Map(nodes.map((node) => [node, new Set()]));
  for (const { from, to } of edges) {
    neighbours.get(from).add(to);
    neighbours.get(to).add(from);
  }
  for (let round = 0; round < ROUNDS; round++) {
    const longestMove = EDGE_LENGTH * (1 - round / ROUNDS) ** 2;
    for (const node of nodes) move(node, nodes, neighbours.get(node), longestMove);
  }
}

/** Fruchterman and Reingold's forces: near nodes repel, and neighbours attract. */
function move(node, nodes, neighbours, longestMove) {
  let [x, y] = [-PULL_X * node.x, -PULL_Y * node.y];
  for (const other of nodes) {
    const [dx, dy] = [node.x - other.x, node.y - other.y];
    const squared = dx * dx + dy * dy || 1;
    const push =
      (squared < REACH ** 2 ? EDGE_LENGTH ** 2 / squared : 0) -
      (neighbours.has(other) ? Math.sqrt(squared) / EDGE_LENGTH : 0);
    x += dx * push;
    y += dy * push;
  }
  const scale = Math.min(1, longestMove / (Math.hypot(x, y) || 1));
  node.x += x * scale;
  node.y += y * scale;
}
