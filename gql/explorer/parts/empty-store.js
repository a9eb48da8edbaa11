import { emptyState } from "./states.js";

export function emptyStore() {
  return emptyState("There are no operations yet", "Add videos in the Library. Imported labels appear there too.");
}
