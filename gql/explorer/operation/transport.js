import { fill, h } from "../core/dom.js";
import { clock, parseClock } from "../core/format.js";
import { checkbox, form, iconButton, select } from "../parts/controls.js";
import { icon } from "../parts/icons.js";

const SPEEDS = [0.5, 1, 2, 4, 8, 16].map((speed) => [String(speed), `${speed}×`]);
const SMOOTH = "Also play the pictures between analysed frames. Boxes then fade, since they lag behind.";

export function createTransport(player, video, onBoxes) {
  const play = h("button.primary.square", { type: "button", onclick: () => player.toggle() });
  const time = h("input.time", {
    "aria-label": "Time",
    title: "Seconds, mm:ss or h:mm:ss",
    onfocus: () => time.select(),
  });
  const scrubber = h("input.scrubber", {
    type: "range",
    min: 0,
    max: video.duration,
    step: "any",
    "aria-label": "Position",
  });
  const boxes = checkbox("Boxes", true, onBoxes, "Draw boxes and actions on the picture.");
  let wasPlaying;

  function goToTyped() {
    const seconds = parseClock(time.value);
    time.setAttribute("aria-invalid", seconds === null);
    if (seconds === null) return;
    time.blur();
    player.seek(seconds);
  }

  function update() {
    if (document.activeElement !== time) {
      time.value = clock(player.time, player.isPlaying ? 0 : 2);
      time.removeAttribute("aria-invalid");
    }
    if (!scrubber.matches(":active")) scrubber.value = player.time;
    scrubber.setAttribute("aria-valuetext", clock(player.time));
    if (wasPlaying === player.isPlaying) return;
    wasPlaying = player.isPlaying;
    fill(play, icon(wasPlaying ? "pause" : "play")).setAttribute("aria-label", wasPlaying ? "Pause" : "Play");
  }

  scrubber.addEventListener("input", () => player.seek(scrubber.valueAsNumber));
  const element = h(
    "div.transport",
    iconButton("previous", "Previous frame", () => player.step(-1)),
    play,
    iconButton("next", "Next frame", () => player.step(1)),
    form(".clock", goToTyped, time, h("span.muted", `/ ${clock(video.duration, 0)}`)),
    scrubber,
    select(SPEEDS, "1", (speed) => player.set({ speed: Number(speed) }), "Speed"),
    video.hasMedia && [checkbox("Smooth", false, (isSmooth) => player.set({ isSmooth }), SMOOTH), boxes],
  );
  return { element, update, toggleBoxes: () => boxes.querySelector("input").click() };
}
