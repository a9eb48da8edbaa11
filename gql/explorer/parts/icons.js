import { svg } from "../core/dom.js";

const PATHS = {
  play: "M5 3v10l8-5z",
  pause: "M4.5 3h2v10h-2zM9.5 3h2v10h-2z",
  previous: "M4 3.5v9M12 3.5v9L6 8z",
  next: "M12 3.5v9M4 3.5v9L10 8z",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  fit: "M2 3v10M14 3v10M4.5 8h7M6.5 6l-2 2 2 2M9.5 6l2 2-2 2",
  close: "M4 4l8 8M12 4l-8 8",
  link: "M6.5 9.5l3-3M7 4.5l1-1a3.2 3.2 0 014.5 4.5l-1 1M9 11.5l-1 1A3.2 3.2 0 013.5 8l1-1",
  download: "M8 2.5v8M5 7.5l3 3 3-3M3 13.5h10",
  keys: "M1.5 4h13v8h-13zM4 6.5h.1M6.7 6.5h.1M9.3 6.5h.1M12 6.5h.1M5.5 9.5h5",
  film: "M1.5 4h9v8h-9zM10.5 7l4-2.5v7l-4-2.5",
};

export function icon(name) {
  return svg(`svg.icon.${name}`, { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
