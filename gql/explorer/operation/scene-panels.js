// The picture and the graph of one moment, side by side and lit up together.

import { fill, h } from "../core/dom.js";
import { counted, sourceName } from "../core/format.js";
import { whenResized } from "../core/scales.js";
import { button } from "../parts/controls.js";
import { emptyState, errorState } from "../parts/states.js";
import { light } from "./lighting.js";
import { sceneOf } from "./moments.js";
import { describe, sceneGraph } from "./scene-graph.js";
import { boxedInstead, runOf } from "./sources.js";
import { createStage } from "./stage.js";

export function createScenePanels(video, signal, onSource) {
  const stage = createStage(signal, relight);
  const [graph, summary, caption] = [h("div.graph-room"), h("span.muted"), h("p.caption")];
  const noBoxes = h("p.no-boxes-here", { hidden: true });
  const head = h("header", h("h2", "Scene graph"), summary);
  const graphPanel = h("section.panel.graph-panel", head, noBoxes, graph, caption);
  const element = h("div.scene-panels", stage.element, graphPanel);
  let room, shown, scene, evidence, pointed, offered;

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
    fill(graph, scene.objects.size ? sceneGraph(scene, room.width, room.height) : whyEmpty(video, shown));
    relight();
  }

  /** The button stays the same from frame to frame, so that it can be pressed during play. */
  function offerBoxes(run) {
    noBoxes.hidden = !run;
    if (!run || run === offered) return;
    offered = run;
    const whose = run.source === "model" ? "the model's" : `those of ${run.source}`;
    const see = button(`See ${whose}`, () => onSource(run.source), "chip");
    fill(noBoxes, "These labels have no boxes.", see);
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
      const { frame } = moment;
      const count = frame && counted(scene.objects.size, "object") + (below ? `, ${below} below the score` : "");
      const from = frame && video.runs.length > 1 && sourceName(frame.source);
      summary.textContent = [from, count].filter(Boolean).join(" · ");
      offerBoxes(boxedInstead(video, frame));
      stage.show(moment, scene);
      drawGraph();
    },
    showError(error, time, retry) {
      [shown, scene, summary.textContent] = [null, sceneOf(null), ""];
      offerBoxes(null);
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
function whyEmpty(video, { moment: { frame }, run: shown }) {
  if (!shown && video.runs.length) return emptyState("Only phases", "These labels say nothing of what is in view.");
  if (!shown) return emptyState("Not processed", "This video has no labels of frames, and the model has not run on it.");
  const run = frame ? runOf(video, frame.source) : shown;
  const isModel = run.source.split("+").includes("model");
  if (!frame && isModel) return emptyState("Not processed", "The model has not looked at this time.");
  if (!frame) return emptyState("Not labelled", "These labels skip this time.");
  if (frame.hidden === "OUT_OF_BODY") return emptyState("Out of the body", "Nothing is shown or counted for this time.");
  if (frame.hidden === "BLACK") return emptyState("A black frame", "There was nothing for the model to look at.");
  if (frame.objects.length) return emptyState("Nothing scores that high", "Lower the minimum score.");
  if (isModel) return emptyState("Nothing detected", "The model looked at this frame, and found nothing.");
  return emptyState("Nothing labelled", `These labels record ${run.covers.join(", ")}, and this frame has none.`);
}
