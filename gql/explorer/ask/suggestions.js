import { graphql } from "../core/api.js";

const OF_FRAME = `query($video: ID!, $time: Float!, $source: String) {
  suggestQuestions(video: $video, time: $time, source: $source, count: 6)
}`;
const OF_OPERATION = [
  "When does the clipper first appear?",
  "How long is the hook in view?",
  "Show me the 60 s before the first clip",
  "Was the artery clipped before it was cut?",
  "How many instrument changes were there?",
  "Longest stretch with no tool in view",
];
const OF_PHASES = ["How long was Calot's dissection?"];
const OF_COHORT = [
  "Median and IQR of time to first clip",
  "Which cases used scissors before any clip?",
  "Top 10 cases by coagulation time on the liver",
  "What % of cases used irrigation?",
  "Give me 20 clips of clipping the duct, max one per patient",
  "Where do the model and the labels disagree most?",
];

export async function suggestions(scope, { video, time, source }, signal) {
  if (scope === "cohort") return OF_COHORT;
  if (scope === "operation") return [...OF_OPERATION, ...(video.phases.length ? OF_PHASES : [])];
  // The server refuses a time that has no frame, and then there is simply nothing to suggest.
  const found = await graphql(OF_FRAME, { video: video.id, time, source }, signal).catch(() => null);
  return found?.suggestQuestions ?? [];
}
