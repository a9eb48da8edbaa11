import { fetchPicture } from "../core/api.js";
import { h } from "../core/dom.js";

const WIDTH = 320;
const AT_ONCE = 2; // each is a seek in a video, and the server has others to serve

/** Gives a function that makes a thumbnail. Each is fetched when it scrolls into view. */
export function thumbnailMaker(signal) {
  const loaders = new WeakMap();
  const queue = [];
  let running = 0;

  async function work() {
    running++;
    while (queue.length && !signal.aborted) await queue.shift()();
    running--;
  }

  const observer = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      observer.unobserve(target);
      queue.push(loaders.get(target));
      if (running < AT_ONCE) work();
    }
  });
  signal.addEventListener("abort", () => observer.disconnect());

  return (video, time) => {
    const element = h("span.thumbnail");
    loaders.set(element, async () => {
      try {
        const picture = await fetchPicture(video, time, WIDTH, signal);
        const canvas = h("canvas", { width: picture.width, height: picture.height });
        canvas.getContext("2d").drawImage(picture, 0, 0);
        element.append(canvas);
      } catch (error) {
        element.append(h("span", { title: error.message }, "No picture"));
      }
    });
    observer.observe(element);
    return element;
  };
}
