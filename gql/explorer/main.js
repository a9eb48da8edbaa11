// Shows the view that the address names. A view is `render(parameters, signal)`; the signal ends it.

import { readAddress } from "./core/address.js";
import { enter } from "./core/api.js";
import { knowStore, onStoreChange } from "./core/changes.js";
import { Problem } from "./core/problem.js";
import { forgetToken, storedToken } from "./core/token.js";
import { saveTyping } from "./core/typing.js";
import { createRegion, emptyState } from "./parts/states.js";

const tabs = new Map([...document.querySelectorAll("nav [data-view]")].map((tab) => [tab.dataset.view, tab]));
const forgetButton = document.querySelector("#forget-token");
const page = createRegion();
let openTab, restoreTyping;

async function route(event) {
  const code = location.hash.match(/^#enter=(\w+)/)?.[1];
  if (code) {
    history.replaceState(null, "", "#/library");
    await enter(code);
    if (event) return location.reload(); // the page may be waiting for a token
  }
  // Each tab returns to where it was left.
  if (event && openTab) openTab.href = new URL(event.oldURL).hash || openTab.hash;
  openTab?.removeAttribute("aria-current");
  openTab = tabs.get(readAddress().view);
  openTab?.setAttribute("aria-current", "page");
  restoreTyping = null;
  scrollTo(0, 0);
  showView();
}

function showView() {
  document.title = openTab ? `${openTab.textContent} · graphkb` : "graphkb";
  return page.load(async (signal) => {
    if (!openTab) return emptyState("There is no such page", "Choose a view above.");
    const loading = import(`./${openTab.dataset.view}/view.js`).catch((cause) => {
      throw new Problem("This view did not load. The server has stopped or was upgraded, so reload the page.", {
        cause,
      });
    });
    const [{ render }] = await Promise.all([loading, knowStore()]);
    signal.throwIfAborted();
    forgetButton.hidden = storedToken() === null;
    return render(readAddress().parameters, signal);
  });
}

/** Whether the open view may hold something that the store no longer gives. The Library keeps itself up to date. */
function isAffected({ ids, deleted, withheld, replaced }) {
  const { view, parameters } = readAddress();
  const video = parameters.get("video");
  if (view === "library") return false;
  // Every view lists the videos, and an answer or a search may be about any of them.
  const showsOneVideo = view === "operation" && ids.includes(video) && !parameters.has("q");
  const isWithheld = showsOneVideo ? withheld.includes(video) : withheld.length > 0;
  return deleted.length > 0 || isWithheld || replaced.includes(video);
}

/** A view's pictures and caches end with it. */
async function rebuild() {
  const top = scrollY;
  restoreTyping ??= saveTyping(page.element);
  await showView();
  if (page.element.hasAttribute("aria-busy")) return; // a later load has taken over
  restoreTyping?.();
  restoreTyping = null;
  scrollTo(0, top);
}

/** A double-click acts once, whatever its first half has put under the pointer. Stepping and sorting may repeat. */
function ignoreSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("button:not(.square, .sort), .library a")) return;
  event.preventDefault();
  event.stopPropagation();
}

document.querySelector("main").replaceChildren(page.element);
forgetButton.addEventListener("click", forgetToken);
for (const tab of tabs.values()) tab.addEventListener("click", (event) => tab === openTab && event.preventDefault());
addEventListener("click", ignoreSecondClick, { capture: true });
addEventListener("hashchange", route);
onStoreChange((change) => isAffected(change) && rebuild());
route();
