// What the pointer does on the timeline: seeking, explaining, panning and zooming.

import { h } from "../core/dom.js";
import { clock, span } from "../core/format.js";
import { clamp } from "../core/scales.js";

const MOST_PIECES = 4;
const NEAR = 3; // pixels within which the pointer counts as on a thin event

/** `view()` gives the time that the ruler spans, and `laneOf(row)` a row's events. Returns the tooltip. */
export function followPointer(sheet, ruler, { view, laneOf, isUnseen, onSeek, onPan, onZoom }) {
  const tip = h("div.tip", { hidden: true });
  const secondsIn = (pixels) => (pixels * view().seconds) / ruler.offsetWidth;
  const timeAt = ({ clientX }) =>
    clamp(view().start + secondsIn(clientX - ruler.getBoundingClientRect().left), view().start, view().end);

  /** A time, and perhaps an event of the lane under the pointer. */
  function under(pointer) {
    const [seconds, lane] = [timeAt(pointer), laneOf(pointer.target.closest(".row"))];
    const within = (slack) => lane?.events.find(({ start, end }) => start - slack <= seconds && seconds < end + slack);
    return { seconds, lane, event: within(0) ?? within(secondsIn(NEAR)) };
  }

  function showTip(pointer) {
    tip.hidden = !pointer.target.closest(".track") || pointer.pointerType === "touch";
    if (tip.hidden) return;
    const { seconds, lane, event } = under(pointer);
    const parts = event
      ? [lane.name, span(event), piecesInWords(event.pieces ?? [], lane.isMixed)]
      : [clock(Math.floor(seconds)), isUnseen(seconds) && "not processed or labelled"];
    tip.textContent = parts.filter(Boolean).join(" · ");
    const left = clamp(pointer.clientX - tip.offsetWidth / 2, 0, innerWidth - tip.offsetWidth - 8);
    tip.style.transform = `translate(${left}px, ${pointer.clientY - 36}px)`;
  }

  sheet.addEventListener("pointerdown", (pointer) => {
    if (pointer.button !== 0 || !pointer.target.closest(".track")) return;
    const { seconds, event } = under(pointer);
    sheet.setPointerCapture(pointer.pointerId);
    onSeek(event && (seconds < event.start || seconds >= event.end) ? event.start : seconds);
  });
  sheet.addEventListener("pointermove", (pointer) => {
    if (sheet.hasPointerCapture(pointer.pointerId) && pointer.movementX) onSeek(timeAt(pointer));
    showTip(pointer);
  });
  sheet.addEventListener("pointerleave", () => (tip.hidden = true));
  sheet.addEventListener("wheel", (wheel) => {
    const { deltaX, deltaY } = wheel;
    if (wheel.ctrlKey) onZoom(2 ** clamp(deltaY / 100, -1, 1), timeAt(wheel));
    else if (wheel.shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) onPan(secondsIn(deltaX || deltaY));
    else return;
    wheel.preventDefault();
  });
  return tip;
}

/** Such as "score 0.60", or "model 0.60, then expert". */
function piecesInWords(pieces, isMixed) {
  const said = ({ source, score }) =>
    [isMixed ? source : score < 1 && "score", score < 1 && score.toFixed(2)].filter(Boolean).join(" ");
  const shown = pieces.slice(0, MOST_PIECES).map(said).join(", then ");
  return pieces.length > MOST_PIECES ? `${shown}…` : shown;
}
