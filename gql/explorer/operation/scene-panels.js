// The picture and the graph of one moment, side by side and lit up together.

import { fill, h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { whenResized } from "../core/scales.js";
import { emptyState, errorState } from "../parts/states.js";
import { light } from "./lighting.js";
import { sceneOf } from "./moments.js";
import { describe, sceneGraph } from "./scene-graph.js";
import { createStage } from "./stage.js";

export function createScenePanels(signal) {
  const stage = createStage(signal, relight);
  const [graph, summary, caption] = [h("div.graph-room"), h("span.muted"), h("p.caption")];
  const graphPanel = h("section.panel.graph-panel", h("header", h("h2", "Scene graph"), summary), graph, caption);
  const element = h("div.scene-panels", stage.element, graphPanel);
  let room, shown, scene, evidence, pointed;

  function relight() {
    const item = scene?.objects.get(pointed);
    const relations = item && scene.edges.filter((edge) => edge.subject === item.id || edge.object === item.id);
    light(element, item ? { objects: [item], relations } : evidence);
    const hint = scene?.edges.some((edge) => !edge.isAction)
      ? "Point at a node for its box and its spatial relations."
      : "";
    caption.textContent = item ? describe(item, scene) : hint;
  }

  function point(target) {
    const id = target?.closest("[data-object]")?.dataset.object;
    pointed = id === undefined ? null : Number(id);
    relight();
  }

  function drawGraph() {
    if (!room || !shown) return;
    fill(graph, scene.objects.size ? sceneGraph(scene, room.width, room.height) : whyEmpty(shown));
    relight();
  }

  for (const type of ["pointerover", "focusin"]) element.addEventListener(type, (event) => point(event.target));
  for (const type of ["pointerleave", "focusout"]) element.addEventListener(type, () => point(null));
  whenResized(graph, signal, (width, height) => {
    room = { width, height };
    drawGraph();
  });

  return {
    element,
    show(moment, run, minScore) {
      if (moment === shown?.moment && minScore === shown.minScore) return;
      if (moment.frame !== shown?.moment.frame) pointed = null;
      [shown, scene] = [{ moment, run, minScore }, sceneOf(moment.frame, minScore)];
      const below = (moment.frame?.objects.length ?? 0) - scene.objects.size;
      summary.textContent = moment.frame
        ? counted(scene.objects.size, "object") + (below ? `, ${below} below the score` : "")
        : "";
      stage.show(moment, scene);
      drawGraph();
    },
    showError(error, time, retry) {
      [shown, scene, summary.textContent] = [null, sceneOf(null), ""];
      stage.show({ time }, scene);
      fill(graph, errorState(error, retry));
    },
    showEvidence(found) {
      evidence = found;
      relight();
    },
  };
}

/** "Nothing is there" and "nobody looked" must not look alike. */
function whyEmpty({ moment: { frame }, run }) {
  if (!run) return emptyState("Not processed", "This video has no labels, and the model has not run on it.");
  const isModel = run.source === "model";
  if (!frame && isModel) return emptyState("Not processed", "The model has not looked at this time.");
  if (!frame) return emptyState("Not labelled", "These labels skip this time.");
  if (frame.hidden === "OUT_OF_BODY") return emptyState("Out of the body", "Nothing is stored or shown for this time.");
  if (frame.hidden === "BLACK") return emptyState("A black frame", "There was nothing for the model to look at.");
  if (frame.objects.length) return emptyState("Nothing scores that high", "Lower the minimum score.");
  if (isModel) return emptyState("Nothing detected", "The model looked at this frame, and found nothing.");
  return emptyState("Nothing labelled", `These labels record ${run.covers.join(", ")}, and this frame has none.`);
}
