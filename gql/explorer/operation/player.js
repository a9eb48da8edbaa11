// Which moment is shown: seeking, stepping and playing.

import { clamp } from "../core/scales.js";
import { INSTANT } from "./moments.js";

const PICTURES_PER_SECOND = 15;
const UNPROCESSED_STEP = 1;

/** `onChange` is called whenever the moment, the wanted time or the playing changes. */
export function createPlayer(duration, signal, onChange) {
  const player = { time: 0, moment: null, error: null, isPlaying: false, isWaiting: false, speed: 1, isSmooth: false };
  const last = Math.max(0, duration - INSTANT);
  let load, spans;
  let wanted = null;
  let steps = 0;
  let playback = 0; // counts up, which ends the loop of any earlier playback
  signal.addEventListener("abort", () => playback++);

  function change(changes) {
    if (!signal.aborted) onChange(Object.assign(player, changes));
  }

  /** The time of the next or previous frame, across any stretch that has none. */
  function neighbour(direction) {
    const { time, frame } = player.moment ?? player;
    if (!spans.length) return clamp(time + direction * UNPROCESSED_STEP, 0, last);
    if (direction > 0) {
      const from = frame?.end ?? time;
      const span = spans.find(({ end }) => end > from + INSTANT);
      return span ? Math.max(from, span.start) : time;
    }
    const from = frame?.start ?? time;
    const span = spans.findLast(({ start }) => start < from - INSTANT);
    return span ? Math.min(from, span.end) - INSTANT : time;
  }

  /** One load at a time. Seeks made meanwhile collapse into the latest, so that scrubbing never falls behind. */
  async function catchUp() {
    playback++;
    const wasWaiting = player.isWaiting;
    change({ isWaiting: true, error: null });
    if (wasWaiting) return;
    try {
      while (wanted !== null || steps) {
        const direction = wanted === null ? Math.sign(steps) : 0;
        const [time, loader] = [wanted ?? neighbour(direction), load];
        [wanted, steps] = [null, steps - direction];
        const moment = await loader(time);
        if (loader === load) change({ moment, time: wanted ?? moment.time });
      }
    } catch (error) {
      fail(error);
    }
    change({ isWaiting: false });
    if (player.isPlaying) play();
  }

  /** The clock leads: when loading is slower than playing, frames are skipped. */
  async function play() {
    const own = ++playback;
    const [from, started] = [player.time, performance.now()];
    const now = () => from + ((performance.now() - started) / 1000) * player.speed;
    try {
      while (own === playback) {
        const { time, frame } = player.moment;
        const soonest = time + player.speed / PICTURES_PER_SECOND;
        const nextFrame = frame?.end ?? time + UNPROCESSED_STEP;
        const next = Math.max(player.isSmooth ? Math.min(soonest, nextFrame) : nextFrame, Math.min(now(), last));
        if (next > last || time >= last) return player.pause();
        const moment = await load(next, player.isSmooth && next !== nextFrame);
        await new Promise((resolve) => setTimeout(resolve, (1000 * (moment.time - now())) / player.speed));
        if (own === playback) change({ moment, time: moment.time });
      }
    } catch (error) {
      if (own === playback) fail(error);
    }
  }

  function fail(error) {
    [wanted, steps] = [null, 0];
    change({ error, moment: null, isPlaying: false });
  }

  return Object.assign(player, {
    /** Shows another run, from this time on. */
    open(loader, runSpans, time) {
      [load, spans] = [loader, runSpans];
      player.seek(time);
    },
    seek(time) {
      player.time = wanted = clamp(time, 0, last);
      steps = 0;
      catchUp();
    },
    /** The first or last frame, which a run may have well inside the video. */
    seekEnd(direction) {
      player.seek(direction < 0 ? (spans[0]?.start ?? 0) : (spans.at(-1)?.end ?? duration) - INSTANT);
    },
    step(direction) {
      player.isPlaying = false;
      steps += direction;
      catchUp();
    },
    /** A pause returns to the frame's own picture, where its boxes are exact. */
    pause() {
      player.isPlaying = false;
      player.seek(player.time);
    },
    toggle() {
      if (player.isPlaying) return player.pause();
      player.isPlaying = true;
      const end = player.moment?.frame?.end ?? player.time + UNPROCESSED_STEP;
      player.seek(end > last && !player.isWaiting ? 0 : player.time);
    },
    set(settings) {
      Object.assign(player, settings);
      if (player.isPlaying) player.seek(player.time);
    },
  });
}
