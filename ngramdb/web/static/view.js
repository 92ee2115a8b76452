// The view: all that the user has chosen to look at. It is kept in the page's address.

import { byId } from "./panels.js";

const DEFAULTS = { pattern: "", ngram: "", order: "1", words: "", case: "", where: "", sort: "", by: "" };
const readAddress = () => ({ ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) });
const watchers = [];

export let view = readAddress();

/** `watcher` is called after each step, with the view as it was before. */
export const watchView = (watcher) => watchers.push(watcher);

function step() {
  const earlier = view;
  view = readAddress();
  for (const watcher of watchers) watcher(earlier);
}

export const bringIntoSight = (section) => byId(section).scrollIntoView({ block: "nearest" });

/** Change the view, as a step that Back can undo, and show the section that answers. */
export function go(changes, section) {
  const settings = Object.entries({ ...view, ...changes }).filter(([name, value]) => value !== DEFAULTS[name]);
  const hash = settings.length ? `#${new URLSearchParams(settings)}` : "";
  if (hash !== location.hash) history.pushState(null, "", hash || location.pathname);
  step();
  if (section) bringIntoSight(section);
}

export const follow = (ngram) => go({ ngram }, "next");

/** The conditions on kept fields. The address has one on each line. */
export const conditions = () => view.where.split("\n").filter(Boolean);

addEventListener("popstate", step);
