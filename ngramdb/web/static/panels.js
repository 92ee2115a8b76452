// Ask the server, and fill a part of the page with the answer. Also the keys that move within such a part.

import { element } from "./draw.js";

const NO_ANSWER = "The server does not answer. Is `ngramdb serve` still running?";

export const byId = (id) => document.getElementById(id);
export const address = (route, parameters = {}) => `api/${route}?${new URLSearchParams(parameters)}`;

export async function get(route, parameters, options) {
  const response = await fetch(address(route, parameters), options).catch(() => {
    throw new Error(NO_ANSWER);
  });
  const body = await response.json().catch(() => ({ error: response.ok ? NO_ANSWER : response.statusText }));
  if (body.error) throw new Error(body.error);
  return body;
}

/**
 * A function that refills a panel with the nodes that `load` gives. One request is out at a time, and an answer that is
 * out of date is dropped.
 *
 * `question` says what the panel shows. When that changes, the old answer goes at once, and the new one starts from its
 * top. Otherwise, as when the store has changed, the panel keeps its place. Either way it keeps the keyboard's focus.
 */
export function panel(id, load, question = () => "") {
  const node = byId(id);
  let stale = false;
  let asked = question();
  let focused = -1;

  function replace(children) {
    if (node.contains(document.activeElement)) focused = Math.max(items(node).indexOf(document.activeElement), 0);
    node.replaceChildren(...children);
    const all = items(node);
    const next = all[Math.min(focused, all.length - 1)];
    makeTabStop(node, next ?? all.find((item) => item.getAttribute("aria-pressed") === "true") ?? all[0]);
    if (next && document.activeElement === document.body) next.focus({ preventScroll: true });
  }

  return async () => {
    stale = true;
    if (asked !== question()) {
      asked = question();
      replace([]);
      focused = Math.min(focused, 0);
      node.scrollTop = 0;
    }
    if (node.getAttribute("aria-busy") === "true") return;
    node.setAttribute("aria-busy", "true");
    while (stale) {
      stale = false;
      const children = await load().catch((error) => [element("p", { className: "error" }, error.message)]);
      if (!stale) replace(children);
    }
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
