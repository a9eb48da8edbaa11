// The stored videos as a table that can be filtered and sorted.

import { link } from "../core/address.js";
import { metadataText, metadataValue } from "../core/catalogue.js";
import { h } from "../core/dom.js";
import { capitalised, clock, counted, words } from "../core/format.js";
import { button } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { phaseBlocks, phaseColour, phaseName } from "../parts/phases.js";
import { procedureName } from "../parts/procedures.js";
import { table } from "../parts/table.js";

export const VIDEO_FIELDS =
  "duration procedure metadata hasMedia phases { name start end } runs { source frameCount seconds provenance }";
const WHOLE = 0.95;
const naturally = new Intl.Collator("en", { numeric: true, sensitivity: "base" }).compare;

/** `sort` is a column's key, with "-" in front for descending order. */
export function videoTable(videos, matching, vocabulary, { sort, onSort, onDelete }) {
  const shown = [...matching];
  const columns = [...columnsFor(videos, vocabulary), { title: "", cell: (video) => deleteButton(video, onDelete) }];
  const [sortedBy, direction] = [sort.replace(/^-/, ""), sort.startsWith("-") ? -1 : 1];
  const valueOf = columns.find(({ key }) => key === sortedBy)?.value;
  if (valueOf) shown.sort((a, b) => compare(valueOf(a), valueOf(b), direction));
  const headed = columns.map(({ key, title, ...column }) => ({
    ...column,
    sorted: key === sortedBy && (direction > 0 ? "ascending" : "descending"),
    title: column.value ? button(title, () => onSort(sort === key ? `-${key}` : key), "sort") : title,
  }));
  return [vocabulary.procedures.map((name) => legend(shown, name, vocabulary)), table(headed, shown)];
}

function deleteButton(video, onDelete) {
  const attributes = { type: "button", "aria-label": `Delete ${video.id}`, onclick: () => onDelete(video) };
  return h("button.quiet.delete", attributes, "Delete");
}

/** Such as "fast, 1 frame/s". */
function modelOf(video) {
  const { model, fps } = video.runs.find((run) => run.source === "model")?.provenance ?? {};
  const rate = fps === "all" ? "every frame" : typeof fps === "number" && `${counted(fps, "frame")}/s`;
  return [model, rate].filter(Boolean).join(", ") || null;
}

/** Missing values come last in either direction. */
function compare(a, b, direction) {
  if (a === null || b === null) return (a === null) - (b === null);
  return direction * (typeof a === "number" && typeof b === "number" ? a - b : naturally(a, b));
}

function columnsFor(videos, { metadataFields, procedures, of }) {
  const strip = ({ phases, procedure, duration }) =>
    h("div.strip", phaseBlocks(phases, of(procedure).phases, { start: 0, end: duration }));
  const procedureOf = (video) => procedureName(video.procedure);
  const metadata = metadataFields.map((field) => ({
    key: `meta_${field}`,
    title: capitalised(words(field)),
    numeric: videos.some((video) => typeof metadataValue(video, field) === "number"),
    value: (video) => metadataValue(video, field),
    cell: (video) => metadataText(video, field),
  }));
  return [
    { key: "id", title: "Operation", value: (video) => video.id, cell: nameCell },
    procedures.length > 1 && { key: "procedure", title: "Procedure", value: procedureOf, cell: procedureOf },
    {
      key: "length",
      title: "Length",
      numeric: true,
      value: (video) => video.duration,
      cell: (video) => clock(video.duration, 0),
    },
    {
      key: "sources",
      title: "Sources",
      value: (video) => video.runs.map((run) => run.source).join(),
      cell: sourcesCell,
    },
    videos.some(modelOf) && { key: "model", title: "Model", value: modelOf, cell: modelOf },
    videos.some((video) => video.phases.length) && {
      title: "Phases",
      cell: (video) => video.phases.length > 0 && strip(video),
    },
    ...metadata,
  ].filter(Boolean);
}

function nameCell({ id, hasMedia }) {
  const media =
    hasMedia && h("span.muted", { role: "img", title: "Has pictures", "aria-label": "Has pictures" }, icon("film"));
  return h("span.video-name", h("a", { href: link("operation", { video: id }) }, id), media);
}

function sourcesCell(video) {
  const badges = video.runs.map(({ source, frameCount, seconds, provenance }) => {
    const share = seconds < WHOLE * video.duration && `${Math.max(1, Math.round((100 * seconds) / video.duration))}%`;
    const note = "stopped_at" in provenance ? `cut short at ${clock(provenance.stopped_at, 0)}` : share;
    const title = `${counted(frameCount, "frame")}${share ? `, which cover ${share} of the operation` : ""}`;
    const href = link("operation", { video: video.id, source });
    return h("a.badge", { href, title, class: source === "model" && "model" }, source, note && h("span.muted", note));
  });
  return h("span.badges", badges.length ? badges : h("span.muted", "not processed"));
}

function legend(shown, procedure, vocabulary) {
  const [videos, known] = [shown.filter((video) => video.procedure === procedure), vocabulary.of(procedure).phases];
  const heading = vocabulary.procedures.length > 1 && h("li", h("strong", procedureName(procedure)));
  const names = known.filter((name) => videos.some((video) => video.phases.some((phase) => phase.name === name)));
  const item = (name) =>
    h("li", h("span.swatch", { style: { background: phaseColour(name, known) } }), phaseName(name));
  return names.length > 0 && h("ul.legend", { "aria-label": "Phases" }, heading, names.map(item));
}
