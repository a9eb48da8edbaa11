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

export async function loadVocabulary(signal) {
  const query = "{ vocabulary { objects instruments verbs placings phases: orderedPhases sources metadataFields } }";
  return (await graphql(query, {}, signal)).vocabulary;
}

export function metadataText(video, field) {
  const value = metadataValue(video, field);
  return typeof value === "boolean" ? (value ? "yes" : "no") : String(value ?? "");
}

export function metadataValue(video, field) {
  return Object.hasOwn(video.metadata, field) ? video.metadata[field] : null;
}
