// A moment's picture with its scene drawn on it.

import { fill, h, svg } from "../core/dom.js";
import { whenResized } from "../core/scales.js";
import { withCommands } from "../parts/states.js";
import { overlay } from "./overlay.js";

const BLANK = { width: 16, height: 9 };

export function createStage(signal, onDrawn) {
  const canvas = h("canvas", { role: "img", "aria-label": "The frame's picture", hidden: true });
  const drawing = svg("svg.overlay", { "aria-hidden": "true" });
  const message = h("p.message");
  const element = h("div.stage", canvas, message, drawing);
  let room, scene, picture;

  function drawOverlay() {
    if (!room || !scene) return;
    const shape = picture ?? BLANK;
    const scale = Math.min(room.width / shape.width, room.height / shape.height);
    const [width, height] = [shape.width * scale, shape.height * scale];
    drawing.setAttribute("viewBox", `0 0 ${width} ${height}`);
    fill(drawing, overlay(scene, width, height));
  }

  whenResized(element, signal, (width, height) => {
    room = { width, height };
    drawOverlay();
    onDrawn();
  });

  function show(moment, shownScene) {
    if (moment.picture && moment.picture !== picture) {
      [canvas.width, canvas.height] = [moment.picture.width, moment.picture.height];
      canvas.getContext("2d").drawImage(moment.picture, 0, 0);
    }
    [scene, picture] = [shownScene, moment.picture];
    canvas.hidden = !picture;
    fill(message, withCommands(moment.missing ?? ""));
    element.classList.toggle("between-frames", Boolean(moment.frame) && moment.time !== moment.frame.time);
    element.dataset.time = moment.time;
    drawOverlay();
  }

  return { element, show };
}
