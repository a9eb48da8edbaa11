// The only file that talks to the server. Addresses are relative, so a proxy may serve the page under a prefix.

import { askForToken } from "../parts/token-dialog.js";
import { forExplorer, Outage, Problem, WouldReplace } from "./problem.js";
import { authorization, storedToken, storeToken } from "./token.js";

async function send(address, options) {
  for (;;) {
    const token = storedToken();
    const headers = { ...options.headers, ...authorization(token) };
    const response = await fetch(address, { ...options, headers }).catch(() => {
      options.signal?.throwIfAborted();
      throw new Outage("The server does not answer. It may have been stopped.");
    });
    if (response.status !== 401) return response;
    if (storedToken() === token) await askForToken(token !== null);
  }
}

async function readReply(response) {
  const text = await response.text();
  if (response.headers.get("Content-Type")?.includes("json")) return JSON.parse(text);
  throw response.status === 400 ? new Problem(text) : new Outage(`The server answered with status ${response.status}.`);
}

export function problemIn(reply) {
  const message = [...new Set(reply.errors.map((error) => forExplorer(error.message)))].join("\n");
  if (reply.errors[0].extensions?.code === "WOULD_REPLACE") return new WouldReplace(message);
  return message.startsWith("The store is unavailable") ? new Outage(message) : new Problem(message);
}

/** Trades the code in the server's printed link for a key. If that fails, the next request asks for the token. */
export async function enter(code) {
  const response = await fetch("enter", { method: "POST", body: code }).catch(() => null);
  if (response?.ok) storeToken((await response.json()).key, true);
}

/** The whole reply, errors included. */
export async function post(query, variables, signal) {
  const body = JSON.stringify({ query, variables });
  return readReply(
    await send("graphql", { method: "POST", headers: { "Content-Type": "application/json" }, body, signal }),
  );
}

export async function graphql(query, variables, signal) {
  const reply = await post(query, variables, signal);
  if (reply.errors) throw problemIn(reply);
  return reply.data;
}

/** Each page of the query's only root field. The query takes `$after`. */
export async function* pages(query, variables, signal) {
  let after = null;
  do {
    const [page] = Object.values(await graphql(query, { ...variables, after }, signal));
    yield page;
    after = page.pageInfo.hasNextPage ? page.pageInfo.endCursor : null;
  } while (after);
}

/** Fetched by hand, since an <img> cannot send the token. */
export async function fetchPicture(video, time, width, signal) {
  const response = await send(`picture?${new URLSearchParams({ video, time: time.toFixed(6), width })}`, { signal });
  if (!response.ok) throw problemIn(await readReply(response));
  return createImageBitmap(await response.blob());
}

export async function fetchJson(address, signal) {
  const reply = await readReply(await send(address, { signal }));
  if (reply.errors) throw problemIn(reply);
  return reply;
}
