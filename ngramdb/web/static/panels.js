// Ask the server, and fill a part of the page with the answer. Also the keys that move within such a part.

import { element } from "./draw.js";

const NO_ANSWER = "The server does not answer. Is `ngramdb serve` still running?";

export const byId = (id) => document.getElementById(id);

/** A parameter that is a list is repeated. */
export function address(route, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  return `api/${route}?${new URLSearchParams(pairs)}`;
}

export async function get(route, parameters, signal) {
  const response = await fetch(address(route, parameters), { signal }).catch(() => {
    throw new Error(NO_ANSWER);
  });
  const body = await response.json().catch(() => ({ error: response.ok ? NO_ANSWER : response.statusText }));
  if (body.error) throw new Error(body.error);
  return body;
}

const latest = new Map(); // by route

/** Like `get`, for a question that several panels ask. Only a route's latest is kept, and only unless it fails. */
export function getShared(route, parameters) {
  const key = address(route, parameters);
  if (latest.get(route)?.key !== key) {
    latest.get(route)?.controller.abort();
    const controller = new AbortController();
    const request = { key, controller, answer: get(route, parameters, controller.signal) };
    request.answer.catch(() => latest.get(route) === request && latest.delete(route));
    latest.set(route, request);
  }
  return latest.get(route).answer;
}

export const forgetShared = () => latest.clear();

/**
 * A function that refills a panel with the nodes that `load` gives. `load` gets a signal that it may have to stop.
 *
 * `question` says what the panel shows. When that changes, the old answer goes at once, its request is abandoned, and
 * the new one starts from its top. The same question is asked again only if it failed, or with `again`. The panel then
 * keeps its place, and one request is out at a time. Either way it keeps the keyboard's focus.
 */
export function panel(id, load, question = () => "") {
  const node = byId(id);
  let stale = false;
  let failed = false;
  let asked = question();
  let running = null; // the controller of the request that is out
  let focused = -1;

  function replace(children) {
    if (node.contains(document.activeElement)) focused = Math.max(items(node).indexOf(document.activeElement), 0);
    node.replaceChildren(...children);
    const all = items(node);
    const pressed = all.find((item) => item.getAttribute("aria-pressed") === "true");
    const next = pressed ?? all[Math.min(focused, all.length - 1)];
    makeTabStop(node, next ?? all[0]);
    if (next && focused >= 0 && document.activeElement === document.body) next.focus({ preventScroll: true });
  }

  return async (again = true) => {
    if (asked !== question()) {
      asked = question();
      running?.abort();
      running = null;
      replace([]);
      focused = Math.min(focused, 0);
      node.scrollTop = 0;
    } else if (!again && !failed) return;
    stale = true;
    if (running) return;
    const { signal } = (running = new AbortController());
    node.setAttribute("aria-busy", "true");
    while (stale) {
      stale = failed = false;
      const answer = await load(signal).catch((error) => error);
      if (signal.aborted) return;
      failed = answer instanceof Error;
      if (!stale) replace(failed ? [element("p", { className: "error" }, answer.message)] : answer);
    }
    running = null;
    focused = -1;
    node.setAttribute("aria-busy", "false");
  };
}

const items = (group) => [...group.querySelectorAll("button:enabled")];

/** Tab stops at only one item of a group, so that a long list takes one key press to pass. */
function makeTabStop(group, chosen) {
  for (const item of items(group)) item.tabIndex = item === chosen ? 0 : -1;
}

export function moveByArrows(group) {
  group.addEventListener("focusin", ({ target }) => target !== group && makeTabStop(group, target));
  group.addEventListener("keydown", (event) => {
    const all = items(group);
    const place = all.indexOf(event.target);
    const moves = { ArrowDown: place + 1, ArrowRight: place + 1, ArrowUp: place - 1, ArrowLeft: place - 1 };
    const next = { ...moves, Home: 0, End: all.length - 1 }[event.key];
    if (next === undefined || event.altKey || event.metaKey) return; // with those, an arrow means Back or Forward
    event.preventDefault();
    all[next]?.focus();
  });
}
