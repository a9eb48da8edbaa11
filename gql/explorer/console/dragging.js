// Moving about in an SVG drawing.

import { clamp } from "../core/scales.js";

function pointIn(canvas, { clientX, clientY }) {
  return new DOMPoint(clientX, clientY).matrixTransform(canvas.getScreenCTM().inverse());
}

/** While the element is dragged, calls back with the pointer's place and the place where it was pressed. */
export function whenDragged(element, canvas, callback) {
  let pressed;
  element.addEventListener("pointerdown", (event) => {
    event.stopPropagation();
    element.setPointerCapture(event.pointerId);
    pressed = pointIn(canvas, event);
  });
  element.addEventListener("pointermove", (event) => {
    if (element.hasPointerCapture(event.pointerId)) callback(pointIn(canvas, event), pressed);
  });
}

/** Dragging the background pans, and the wheel with Ctrl zooms about the pointer. */
export function allowPanAndZoom(canvas) {
  const view = canvas.viewBox.baseVal;
  whenDragged(canvas, canvas, (point, pressed) => {
    view.x += pressed.x - point.x;
    view.y += pressed.y - point.y;
  });
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    const [{ x, y }, factor] = [pointIn(canvas, event), 1.5 ** clamp(event.deltaY / 100, -1, 1)];
    [view.x, view.y] = [x + (view.x - x) * factor, y + (view.y - y) * factor];
    [view.width, view.height] = [view.width * factor, view.height * factor];
  });
}
