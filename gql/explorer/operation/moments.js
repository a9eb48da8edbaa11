// A moment is all that is shown for one time: {time, source, frame, picture, missing}. It is loaded whole, so that boxes
// are never drawn on another frame's picture.

import { fetchPicture, graphql } from "../core/api.js";
import { Problem } from "../core/problem.js";

const FRAME = `query($video: ID!, $time: Float!, $source: String) {
  frame(video: $video, time: $time, source: $source) {
    time duration hidden
    objects { id name kind box score location track }
    relations { subject { id } predicate object { id } score }
    actions: relations(kind: ACTION) { predicate }
  }
}`;
const KEPT_FRAMES = 300;
const KEPT_PICTURES = 24;
const PICTURE_WIDTH = 1280;
export const INSTANT = 1e-4; // shorter than any frame, and longer than the rounding of stored times

export function createMoments(video, source, signal) {
  const frames = [];
  const pictures = new Map();

  async function frameAt(time) {
    const kept = frames.find((frame) => frame.time <= time && time < frame.end - INSTANT / 2);
    if (kept || !source) return kept ?? null;
    const { frame } = await graphql(FRAME, { video: video.id, time, source }, signal);
    if (!frame) return null;
    frames.unshift(simplified(frame));
    frames.splice(KEPT_FRAMES);
    return frames[0];
  }

  async function pictureAt(time) {
    const picture = pictures.get(time) ?? (await fetchPicture(video.id, time, PICTURE_WIDTH, signal));
    pictures.delete(time);
    pictures.set(time, picture);
    if (pictures.size > KEPT_PICTURES) pictures.delete(pictures.keys().next().value);
    return picture;
  }

  /** The frame that stands for a time, with its own picture or, if `between`, the picture of that very time. */
  return async function load(time, between = false) {
    const frame = await frameAt(time);
    const moment = { time: frame && !between ? frame.time : time, source, frame };
    if (!video.hasMedia) return moment;
    if (frame?.hidden === "OUT_OF_BODY") return { ...moment, missing: "The picture is withheld." };
    try {
      return { ...moment, picture: await pictureAt(moment.time) };
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      return { ...moment, missing: error.message };
    }
  };
}

function simplified({ relations, actions, ...frame }) {
  const verbs = new Set(actions.map((action) => action.predicate));
  const edges = relations.map((edge) => ({
    ...edge,
    subject: edge.subject.id,
    object: edge.object.id,
    isAction: verbs.has(edge.predicate),
  }));
  return { ...frame, end: frame.time + frame.duration, edges };
}

/** What is left of a frame's graph at a minimum score. */
export function sceneOf(frame, minScore) {
  const objects = new Map(
    (frame?.objects ?? []).filter((item) => item.score >= minScore).map((item) => [item.id, item]),
  );
  const isKept = (edge) => edge.score >= minScore && objects.has(edge.subject) && objects.has(edge.object);
  return { objects, edges: (frame?.edges ?? []).filter(isKept) };
}
