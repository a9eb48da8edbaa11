// Names, times and numbers as people read them.

export function words(name) {
  return name.replaceAll("_", " ");
}

/** A label's score is 1, and goes without saying. */
export function withScore(name, score) {
  return words(name) + (score < 1 ? ` ${score.toFixed(2)}` : "");
}

export function metadataText(value) {
  if (typeof value !== "boolean") return String(value);
  return value ? "yes" : "no";
}

export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** mm:ss or h:mm:ss, with up to `decimals` places when the time is not whole. */
export function clock(seconds, decimals = 2) {
  const [whole, fraction] = String(Number(seconds.toFixed(decimals))).split(".");
  const parts = [Math.floor(whole / 60) % 60, whole % 60].map((part) => String(part).padStart(2, "0"));
  return `${whole >= 3600 ? `${Math.floor(whole / 3600)}:` : ""}${parts.join(":")}${fraction ? `.${fraction}` : ""}`;
}

/** Seconds from "90", "1:30" or "0:01:30". Null for anything else. */
export function parseClock(text) {
  if (!/^\d{1,9}(:[0-5]?\d){0,2}(\.\d+)?$/.test(text.trim())) return null;
  return text.split(":").reduce((seconds, part) => 60 * seconds + Number(part), 0);
}

export function span({ start, end }) {
  return `${clock(start)}–${clock(end)}`;
}

export function duration(seconds) {
  if (seconds < 59.95) return `${number(seconds, seconds < 1 ? 2 : 1)} s`;
  const isHours = seconds >= 3599.5;
  const total = Math.round(isHours ? seconds / 60 : seconds);
  const [large, small] = isHours ? ["h", "min"] : ["min", "s"];
  return `${Math.floor(total / 60)} ${large}${total % 60 ? ` ${total % 60} ${small}` : ""}`;
}

export function number(value, decimals = 2) {
  return value.toLocaleString("en", { maximumFractionDigits: decimals });
}

export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** The timeline that is resolved from every source, which is what naming none gives. */
export const ALL_SOURCES = "All sources";

export function sourceName(source) {
  const name = (one) => (one === "model" ? "Model" : one === "labels" ? "Labels" : `Labels: ${one}`);
  return source.split("+").map(name).join(" + ");
}

/** {expert: 10, model: 90} as "10 s of video from expert, 1 min 30 s from model". Null unless there are several. */
export function secondsBySource(seconds) {
  const part = ([source, share], i) => `${duration(share)}${i ? "" : " of video"} from ${source}`;
  const parts = Object.entries(seconds).map(part);
  return parts.length > 1 ? parts.join(", ") : null;
}

/** {cholect45: 8, model: 2} as "10 cases (8 cholect45, 2 model)". */
export function casesBySource(sources) {
  const entries = Object.entries(sources);
  const total = counted(
    entries.reduce((sum, [, count]) => sum + count, 0),
    "case",
  );
  const parts = entries.map(([source, count]) => (entries.length > 1 ? `${count} ${source}` : source));
  return entries.length ? `${total} (${parts.join(", ")})` : total;
}
