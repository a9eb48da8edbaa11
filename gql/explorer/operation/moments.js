// A moment is all that is shown for one time: {time, frame, picture, missing}. It is loaded whole, so that
// boxes are never drawn on another frame's picture.

import { fetchPicture, graphql } from "../core/api.js";

const FRAME = `query($video: ID!, $time: Float!, $source: String) {
  frame(video: $video, time: $time, source: $source) {
    source time duration hidden
    objects { id name kind box score location track }
    relations { subject { id } predicate object { id } score }
    actions: relations(kind: ACTION) { predicate }
  }
}`;
const KEPT_FRAMES = 300;
const KEPT_PICTURES = 24;
const PICTURE_WIDTH = 1280;
const WITHHELD = { missing: "The picture is withheld." };
export const INSTANT = 1e-4; // shorter than any frame, and longer than the rounding of stored times

/** `stretches` say which source has the frames, from when to when. */
export function createMoments(video, stretches, signal) {
  let isEven = true;
  const frames = [];
  const pictures = new Map();

  const stretchAt = (time) => stretches.find(({ start, end }) => start - INSTANT / 2 <= time && time < end);

  /** A frame is shown from its `start` to its `end`, which another source may bring closer together. */
  async function frameAt(time) {
    const kept = frames.find((frame) => frame.start <= time && time < frame.end - INSTANT / 2);
    const stretch = stretchAt(time);
    if (kept || !stretch) return kept ?? null;
    const { frame } = await graphql(FRAME, { video: video.id, time, source: stretch.source }, signal);
    if (!frame) return null;
    const [start, end] = [Math.max(frame.time, stretch.start), Math.min(frame.time + frame.duration, stretch.end)];
    frames.unshift({ ...simplified(frame), start, end });
    frames.splice(KEPT_FRAMES);
    return frames[0];
  }

  /** Gives {picture}, or {missing} with the reason. */
  function pictureAt(time) {
    if (video.outOfBody?.some(({ start, end }) => start <= time && time < end)) return WITHHELD;
    const request = pictures.get(time) ?? fetchPicture(video.id, time, PICTURE_WIDTH, signal);
    pictures.delete(time);
    pictures.set(time, request);
    if (pictures.size > KEPT_PICTURES) pictures.delete(pictures.keys().next().value);
    return request.then(
      (picture) => ({ picture }),
      (error) => {
        pictures.delete(time);
        return { missing: error.message };
      },
    );
  }

  /** Where the frame for a time would start, if frames are evenly spaced. Null if there is no telling. */
  function likelyStart(time) {
    const span = stretchAt(time);
    // The last frame may be shorter.
    const whole = frames.find(({ source, end }) => source === span?.source && end < video.duration - INSTANT);
    if (!isEven || !span || !whole) return null;
    const steps = Math.floor((time - span.start + INSTANT / 10) / whole.duration);
    return Number((span.start + steps * whole.duration).toFixed(6));
  }

  /** The frame that stands for a time, with its own picture or, if `between`, the picture of that very time. */
  return async function load(time, between = false) {
    // Decoding is the slow part, so it starts before the frame's exact time is known.
    const guess = video.hasMedia && !between ? likelyStart(time) : null;
    const early = guess !== null && pictureAt(guess);
    const frame = await frameAt(time);
    if (early && guess !== frame?.start) isEven = false;
    const moment = { time: frame && !between ? frame.start : time, frame };
    if (!video.hasMedia) return moment;
    if (frame?.hidden === "OUT_OF_BODY") return { ...moment, ...WITHHELD };
    return { ...moment, ...(await (guess === moment.time ? early : pictureAt(moment.time))) };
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
  return { ...frame, edges };
}

/** What is left of a frame's graph at a minimum score. */
export function sceneOf(frame, minScore) {
  const objects = new Map(
    (frame?.objects ?? []).filter((item) => item.score >= minScore).map((item) => [item.id, item]),
  );
  const isKept = (edge) => edge.score >= minScore && objects.has(edge.subject) && objects.has(edge.object);
  return { objects, edges: (frame?.edges ?? []).filter(isKept) };
}
