// What the store holds, as several views need it.

import { graphql, pages } from "./api.js";

export async function allVideos(fields, signal) {
  const query = `query($after: String) {
    videos(first: 100, after: $after) { nodes { id ${fields} } pageInfo { hasNextPage endCursor } }
  }`;
  const videos = [];
  for await (const page of pages(query, {}, signal)) videos.push(...page.nodes);
  return videos;
}

const VOCABULARY = `{
  vocabulary { ...names }
  procedures { name videoCount vocabulary { ...names } }
}
fragment names on Vocabulary {
  objects instruments verbs placings phases: orderedPhases sources metadataFields
  commonInstruments(first: 2) commonActions(first: 1)
}`;

/** The whole store's names. `procedures` are those that have a video, and `of(name)` gives one's own names. */
export async function loadVocabulary(signal) {
  const { vocabulary, procedures } = await graphql(VOCABULARY, {}, signal);
  return {
    ...vocabulary,
    procedures: procedures.filter(({ videoCount }) => videoCount).map(({ name }) => name),
    of: (procedure) => procedures.find(({ name }) => name === procedure)?.vocabulary ?? vocabulary,
  };
}

export function metadataText(video, field) {
  const value = metadataValue(video, field);
  return typeof value === "boolean" ? (value ? "yes" : "no") : String(value ?? "");
}

export function metadataValue(video, field) {
  return Object.hasOwn(video.metadata, field) ? video.metadata[field] : null;
}
