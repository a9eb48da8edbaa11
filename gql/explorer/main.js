// Shows the view that the address names. A view is `render(parameters, signal)`; the signal ends it.

import { readAddress } from "./core/address.js";
import { Problem } from "./core/problem.js";
import { createRegion, emptyState } from "./parts/states.js";
import { offerToForgetToken } from "./parts/token-dialog.js";

const tabs = new Map([...document.querySelectorAll("nav [data-view]")].map((tab) => [tab.dataset.view, tab]));
const page = createRegion();
let openTab;

function route(event) {
  const { view, parameters } = readAddress();
  // Each tab returns to where it was left.
  if (event && openTab) openTab.href = new URL(event.oldURL).hash || openTab.hash;
  openTab?.removeAttribute("aria-current");
  openTab = tabs.get(view);
  openTab?.setAttribute("aria-current", "page");
  document.title = openTab ? `${openTab.textContent} · graphkb` : "graphkb";
  scrollTo(0, 0);
  page.load(async (signal) => {
    if (!openTab) return emptyState("There is no such page", "Choose a view above.");
    const { render } = await import(`./${view}/view.js`).catch((cause) => {
      throw new Problem("This view did not load. The server has stopped or was upgraded, so reload the page.", {
        cause,
      });
    });
    return render(parameters, signal);
  });
}

document.querySelector("main").replaceChildren(page.element);
offerToForgetToken(document.querySelector("#forget-token"));
for (const tab of tabs.values()) tab.addEventListener("click", (event) => tab === openTab && event.preventDefault());
addEventListener("hashchange", route);
route();
