import { graphql } from "../core/api.js";
import { words } from "../core/format.js";

const OF_FRAME = `query($video: ID!, $time: Float!, $source: String) {
  suggestQuestions(video: $video, time: $time, source: $source, count: 6)
}`;

/** `video` needs its `phases { name }` and `run { instruments }`. `names` is the cohort's vocabulary. */
export async function suggestions(scope, { video, time, source }, names, signal) {
  if (scope === "cohort") return ofCohort(names).filter(Boolean);
  if (scope === "operation") return ofOperation(video).filter(Boolean);
  // The server refuses a time that has no frame, and then there is simply nothing to suggest.
  const found = await graphql(OF_FRAME, { video: video.id, time, source }, signal).catch(() => null);
  return found?.suggestQuestions ?? [];
}

function ofOperation({ run, phases }) {
  const [tool, other = tool] = (run?.instruments ?? []).map(words);
  const phase = phases[Math.floor(phases.length / 2)];
  return [
    tool && `When does the ${tool} first appear?`,
    tool && `How long is the ${other} in view?`,
    tool && `Show me the 60 s before the first ${tool}`,
    tool !== other && `Which appears first, the ${tool} or the ${other}?`,
    tool && "How many instrument changes were there?",
    tool && "Longest stretch with no tool in view",
    phase && `How long was ${words(phase.name)}?`,
    !tool && "How long is the video?",
  ];
}

function ofCohort({ commonInstruments, phases, sources }) {
  const [tool, other = tool] = commonInstruments.map(words);
  return [
    tool && `Median and IQR of ${tool} time`,
    tool !== other && `Which cases used the ${other} before any ${tool}?`,
    tool && `Top 10 cases by ${other} time`,
    tool && `What % of cases used the ${other}?`,
    tool && `Give me 20 clips of the ${tool}, max one per patient`,
    !tool && phases.length > 0 && `Median duration of ${words(phases[0])}`,
    sources.includes("model") && sources.length > 1 && "Where do the model and the labels disagree most?",
  ];
}
