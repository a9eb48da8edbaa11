// Which cases a few typed words mean. A word is a whole value or word, so "male" is not "female", nor "II" "III".

import { metadataText } from "../core/catalogue.js";

const [ID, PROCEDURE, SOURCE] = [Symbol("id"), Symbol("procedure"), Symbol("source")];
const YES_NO = new Map([
  ["true", "yes"],
  ["false", "no"],
]);
const COMPLETE = /^([\d.]+|[ivx]+|yes|no)$/; // never the start of a longer word

/** Cholec80's video07 is CholecT50's VID07, as in the store. */
function plain(text) {
  const lower = text.normalize("NFKC").toLowerCase().trim();
  return YES_NO.get(lower) ?? lower.replace(/\bvid(?:eo)? ?0*(\d+)/g, "vid$1");
}

function wordsOf(text) {
  const words = text.match(/\p{sc=Han}|\d+(\.\d+)?|(?:(?!\p{sc=Han})[\p{L}\p{M}])+/gu) ?? [];
  return words.map((word) => (/^\d/.test(word) ? String(Number(word)) : word));
}

function hasWords(text, term) {
  return ` ${wordsOf(text).join(" ")} `.includes(` ${wordsOf(term).join(" ") || term} `);
}

function startsWord({ field, text }, term) {
  if (field === ID && /\d/.test(term)) return text.includes(term);
  return !COMPLETE.test(term) && [text, ...wordsOf(text)].some((word) => word.startsWith(term));
}

function cellsOf(video) {
  const sources = video.runs.flatMap(({ source, provenance }) => [source, provenance.model].filter(Boolean));
  return [
    [ID, video.id],
    [PROCEDURE, video.procedure],
    ...sources.map((source) => [SOURCE, source]),
    ...Object.keys(video.metadata).map((field) => [field, metadataText(video, field)]),
  ].map(([field, text]) => ({ video, field, text: plain(String(text)) }));
}

/** In a field where the term is a whole value, only that: "acute" is not "non-acute". */
function wholeMatches(cells, term) {
  const exactIn = new Set(cells.filter(({ text }) => text === term).map(({ field }) => field));
  return cells.filter(({ field, text }) => (exactIn.has(field) ? text === term : hasWords(text, term)));
}

/** Every word must fit. A field's name narrows the word after it, as in "asa II", or alone means yes, or any value. */
export function filtered(videos, filter) {
  const all = videos.flatMap(cellsOf);
  const terms = plain(filter).match(/[^\s:=,]+/g) ?? [];
  let [kept, cells] = [videos, all];
  for (const [place, term] of terms.map(plain).entries()) {
    let found = wholeMatches(cells, term);
    const named = cells.filter(({ field }) => typeof field === "string" && hasWords(plain(field), term));
    const isName = !found.length && named.length > 0;
    if (isName) found = named.filter(({ text }) => place + 1 < terms.length || text !== "no");
    else if (!found.length) found = cells.filter((cell) => startsWord(cell, term));
    const fitting = new Set(found.map(({ video }) => video));
    kept = kept.filter((video) => fitting.has(video));
    cells = isName ? named : all;
  }
  return kept;
}
