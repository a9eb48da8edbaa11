// The token stays in this browser, or only in this tab. It is never in the address.

const KEY = "graphkb.token";
const FORGOTTEN = "graphkb.forgotten"; // changes at each Forget, so that a tab that was asleep also learns of it

/** Drops this tab's own token if any tab has forgotten one since. Says whether one has. */
function catchUp() {
  const latest = localStorage.getItem(FORGOTTEN) ?? "";
  if (latest === (sessionStorage.getItem(FORGOTTEN) ?? "")) return false;
  sessionStorage.removeItem(KEY);
  sessionStorage.setItem(FORGOTTEN, latest);
  return true;
}

/** Reloading is what empties every view and cache. */
function leaveIfForgotten() {
  if (!catchUp()) return;
  document.body.replaceChildren();
  location.reload();
}

catchUp();
for (const name of ["storage", "pageshow", "visibilitychange"]) addEventListener(name, leaveIfForgotten);

export function storedToken() {
  return sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
}

export function storeToken(token, remember) {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(KEY);
  (remember ? localStorage : sessionStorage).setItem(KEY, token);
}

/** In every tab. */
export function forgetToken() {
  localStorage.removeItem(KEY);
  localStorage.setItem(FORGOTTEN, Date.now());
  leaveIfForgotten();
}

export function authorization(token) {
  // A header holds bytes, and the server compares them with its token in UTF-8.
  return token ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` } : {};
}
