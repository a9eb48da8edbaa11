// The picture and the graph mark their parts alike, so that one call lights a thing up in both.

export function objectMark(item) {
  return { "data-object": item.id };
}

export function edgeMark(edge) {
  return { "data-edge": `${edge.subject} ${edge.predicate} ${edge.object}` };
}

/** Lights up {objects, relations}, as in an answer's evidence, and dims the rest. Null lights nothing. */
export function light(root, evidence) {
  const objects = new Set(evidence?.objects.map((item) => String(item.id)));
  const edges = new Set(evidence?.relations.map((edge) => edgeMark(edge)["data-edge"]));
  root.classList.toggle("has-lit", objects.size > 0);
  for (const part of root.querySelectorAll("[data-object], [data-edge]")) {
    part.classList.toggle("lit", objects.has(part.dataset.object) || edges.has(part.dataset.edge));
  }
}
