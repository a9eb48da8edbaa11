// Measuring and dividing, for the drawings.

const TIME_STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
const pen = document.createElement("canvas").getContext("2d");

export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}

/** The least of 1, 2, 5, 10, 20 and so on that is at least this. */
export function countStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}

export function timeStep(least) {
  return TIME_STEPS.find((step) => step >= least) ?? 3600 * countStep(least / 3600);
}

export function ticks(start, end, step) {
  const first = Math.ceil(start / step);
  return Array.from({ length: Math.floor(end / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step);
}

let family;

/** The width of a label in the drawings' font. */
export function textWidth(text, size) {
  family ??= getComputedStyle(document.body).fontFamily;
  pen.font = `600 ${size}px ${family}`;
  return pen.measureText(text).width;
}

export function shortened(text, size, room) {
  let kept = text.slice(0, 80);
  if (kept === text && textWidth(text, size) <= room) return text;
  while (kept && textWidth(`${kept}…`, size) > room) kept = kept.slice(0, -1);
  return `${kept}…`;
}

/** Calls back with the element's width and height when it first has them, and when they change. */
export function whenResized(element, signal, callback) {
  const observer = new ResizeObserver(
    ([{ contentRect }]) => contentRect.width && callback(contentRect.width, contentRect.height),
  );
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}
