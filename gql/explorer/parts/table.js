import { momentLink } from "../core/address.js";
import { h } from "../core/dom.js";

/** A column is {title, cell(row), numeric}. */
export function table(columns, rows) {
  const kind = (column) => ({ class: column.numeric && "numeric" });
  const head = columns.map((column) =>
    h("th", { scope: "col", "aria-sort": column.sorted, ...kind(column) }, column.title),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      columns.map((column) => h("td", kind(column), column.cell(row))),
    ),
  );
  return h("div.table", { tabindex: 0 }, h("table", h("thead", h("tr", head)), h("tbody", body)));
}

/** Rows of any JSON values. A `video` column links to that video, in the row's source and at its time. */
export function valueTable(names, rows, linkOf = momentLink) {
  const columns = names.map((name) => ({
    title: name,
    numeric: rows.some((row) => typeof row[name] === "number"),
    cell: (row) => (name === "video" && typeof row.video === "string" ? videoCell(row, linkOf) : valueCell(row[name])),
  }));
  return table(columns, rows);
}

/** A row says where it is by columns such as `start` or `e.start`, or else by the properties of its nodes. */
function videoCell(row, linkOf) {
  const columns = Object.entries(row).map(([name, value]) => [name.split(".").at(-1), value]);
  const properties = Object.values(row).flatMap((value) => (isNode(value) ? Object.entries(value.properties) : []));
  const find = (type, ...names) =>
    [columns, properties]
      .flatMap((pairs) => names.flatMap((wanted) => pairs.filter(([name]) => name === wanted)))
      .find(([, value]) => typeof value === type)?.[1];
  const start = find("number", "start", "time", "first");
  const end = start === undefined ? null : find("number", "end");
  return h("a", { href: linkOf({ video: row.video, source: find("string", "source"), start, end }) }, row.video);
}

function valueCell(value) {
  if (value == null) return h("span.muted", "null");
  if (typeof value === "number") return h("span", { title: value }, String(rounded(value)));
  return typeof value === "object" ? h("code.value", literal(value)) : String(value);
}

function rounded(value) {
  return Math.abs(value) < 1 ? Number(value.toPrecision(4)) : Number(value.toFixed(4));
}

export function isNode(value) {
  return typeof value?.id === "string" && Array.isArray(value.labels) && value.properties != null;
}

export function isEdge(value) {
  return typeof value?.type === "string" && typeof value.start === "string" && value.properties != null;
}

/** A value much as Cypher would write it. */
export function literal(value) {
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (isNode(value)) return `(:${value.labels.join(":")} ${literal(value.properties)})`;
  if (isEdge(value)) return `[:${value.type} ${literal(value.properties)}]`;
  if (value === null || typeof value !== "object")
    return JSON.stringify(typeof value === "number" ? rounded(value) : value);
  return `{${Object.entries(value)
    .map(([name, item]) => `${name}: ${literal(item)}`)
    .join(", ")}}`;
}
