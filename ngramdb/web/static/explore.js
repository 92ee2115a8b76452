// The lists and charts. All that they show follows from the view.

import { bars, concordance, element, note, percent, trendChart, trendTable, whole, zipfChart } from "./draw.js";
import { address, byId, forgetShared, get, getShared, moveByArrows, panel } from "./panels.js";
import { bringIntoSight, conditions, follow, go, view, watchView } from "./view.js";

const MORE_ROWS = 1000; // the most that the server gives at a time
const SORTS = { "": "as in the text", left: "by left", right: "by right" };

let stats = null;

const order = () => Math.min(Math.max(parseInt(view.order) || 1, 1), stats?.order ?? 1);
const filters = () => ({ words_only: Boolean(view.words), where: conditions() });
const download = (route, parameters) => element("a", { href: address(route, parameters), download: "" }, "Save all as CSV");

/** A panel's question: these parts of the view, and the filters. */
const question = (...names) => () => JSON.stringify([...names, "words", "where"].map((name) => view[name]));

const matchRows = (matches) =>
  bars(matches.map(({ ngram, count }) => ({ label: ngram, count, onclick: () => follow(ngram) })), "Nothing matches.");

function choices(labels, chosen, choose) {
  return Object.entries(labels).map(([value, label]) => {
    const button = element("button", { onclick: () => choose(value) }, label);
    button.setAttribute("aria-pressed", String(value === chosen));
    return button;
  });
}

/**
 * Two panels: a list that starts with `first` rows, and a footer with its full length and ways to see and save it all.
 *
 * `parameters` gives those of `route`, or null if nothing is asked. `rows` names the list in the route's answer.
 */
function longList(id, footer, { route, rows, first, asks, parameters, total, draw, invitation }) {
  const wanted = new Map(); // by question, how many rows, if more were asked for
  const limit = () => wanted.get(asks()) ?? first;

  async function loadList(signal) {
    const asked = await parameters();
    if (!asked) return invitation ? [note(invitation)] : [];
    const all = [];
    for (let skip = 0; skip < limit(); skip += skip ? MORE_ROWS : first) {
      all.push(...(await get(route, { ...asked, skip, k: skip ? MORE_ROWS : first }, signal))[rows]);
    }
    return draw(all, asked);
  }

  function showMore() {
    wanted.set(asks(), limit() + MORE_ROWS);
    for (const show of panels) show();
    ([...byId(id).querySelectorAll("button:enabled")].at(-1) ?? byId(id)).focus();
  }

  async function loadFooter(signal) {
    const asked = await parameters();
    const length = asked && (await total(asked, signal));
    if (!length) return [];
    const shown = Math.min(limit(), length);
    const more = element("button", { onclick: showMore }, length - shown > MORE_ROWS ? "Show more" : "Show all");
    const figure = element("span", {}, `${whole(shown)} of ${whole(length)}`);
    return [figure, ...(shown < length ? [more] : []), download(`${route}.csv`, asked)];
  }

  const panels = [panel(id, loadList, asks), panel(footer, loadFooter, asks)];
  return panels;
}

// The whole store

async function loadOrders() {
  const labels = Object.keys(stats.rows_by_order).map((n) => [n, stats.order > 3 ? n : `${n}-grams`]);
  return choices(Object.fromEntries(labels), String(order()), (n) => go({ order: n }));
}

async function loadTop(signal) {
  return matchRows((await get("search", { pattern: "* ".repeat(order()), k: 50, ...filters() }, signal)).matches);
}

async function loadZipf(signal) {
  const { curves } = await get("zipf", { markers: false, ...filters() }, signal);
  return zipfChart(curves.filter(({ points }) => points.length));
}

async function loadConditions() {
  return conditions().map((condition) => {
    const onclick = () => go({ where: conditions().filter((other) => other !== condition).join("\n") });
    return element("button", { onclick, title: "Remove this condition" }, element("bdi", {}, condition), " ×");
  });
}

// The search

const interpret = () => getShared("interpret", { pattern: view.pattern });
const loadHint = async () => [
  view.pattern ? (await interpret()).note : "A star is any word, or any part of one. Write \\* for a star.",
];

const matches = longList("matches", "total", {
  route: "search",
  rows: "matches",
  first: 100,
  asks: question("pattern", "case"),
  async parameters() {
    if (!view.pattern) return null;
    const { pattern, ignore_case } = await interpret();
    return { pattern, ignore_case: ignore_case || Boolean(view.case), ...filters() };
  },
  total: async (asked, signal) => (await get("total", asked, signal)).total,
  draw: matchRows,
});

// What follows

const knownContext = () => getShared("followers", { ngram: view.ngram, k: 1, back_off: true, ...filters() });

async function loadContext() {
  if (!view.ngram) return [];
  const { context, context_count } = await knownContext();
  const seen = `seen ${whole(context_count)} ${context_count === 1 ? "time" : "times"}`;
  const longest = view.ngram.split(" ").slice(-stats.order + 1 || Infinity).join(" ");
  const reason = context === longest ? `contexts have at most ${stats.order - 1} tokens` : "it is the longest that was seen";
  const cut = context === view.ngram ? "" : `, in place of “${view.ngram}”, since ${reason}`;
  return [element("strong", { dir: "auto" }, context || "any word"), element("span", { className: "note" }, seen + cut)];
}

const followers = longList("followers", "followers-total", {
  route: "followers",
  rows: "followers",
  first: 50,
  asks: question("ngram"),
  invitation: "Choose any n-gram or word to see the words that follow it.",
  parameters: async () => (view.ngram ? { ngram: (await knownContext()).context, ...filters() } : null),
  total: async (asked, signal) => (await get("followers/total", asked, signal)).total,
  draw(words, { ngram }) {
    const rows = words.map(({ word, count, probability }) => ({
      label: word,
      count,
      figure: `${whole(count)} · ${percent(probability)}`,
      onclick: word === "</s>" ? null : () => follow(`${ngram} ${word}`.trimStart()),
    }));
    return bars(rows, "No word follows this.");
  },
});

// The kept text

/** What the concordance and the trend ask about: the n-gram that was chosen, or else the pattern, at its full length. */
async function phrase() {
  if (!view.ngram && !view.pattern) return null;
  const meant = view.ngram ? { whole: view.ngram.replaceAll("*", "\\*") } : await interpret();
  return { phrase: meant.whole, ignore_case: meant.ignore_case || Boolean(view.case), ...filters() };
}

const phraseAnd = (...names) => question("pattern", "ngram", "case", ...names);

async function loadPhrase() {
  const asked = await phrase();
  if (!asked) return [];
  const details = [asked.ignore_case && "in any case", asked.words_only && "words only", ...asked.where].filter(Boolean);
  return [element("strong", { dir: "auto" }, asked.phrase), element("span", { className: "note" }, details.join(", "))];
}

const groupings = () => [...stats.fields, "file", "folder"];
const grouping = () => (groupings().includes(view.by) ? view.by : groupings()[0]);
const trend = async () => (await getShared("trend", { ...(await phrase()), by: grouping() })).points;

const lines = longList("lines", "lines-total", {
  route: "concordance",
  rows: "lines",
  first: 100,
  asks: phraseAnd("sort"),
  invitation: "Search for a phrase of any length, or choose an n-gram.",
  async parameters() {
    const asked = await phrase();
    return asked && view.sort ? { ...asked, sort: view.sort } : asked;
  },
  total: async () => (await trend()).reduce((sum, { count }) => sum + count, 0),
  draw: concordance,
});

async function loadTrend() {
  const asked = await phrase();
  if (!asked) return [note("How common the phrase is, from one part to the next.")];
  const points = await trend();
  const footer = element("p", { className: "note footer" }, download("trend.csv", { ...asked, by: grouping() }));
  return [...trendChart(points), trendTable(points, grouping()), footer];
}

// Putting it together

const OVERVIEW = [
  panel("orders", loadOrders, () => view.order),
  panel("top", loadTop, question("order")),
  panel("zipf", loadZipf, question()),
  panel("conditions", loadConditions, () => view.where),
];
const OF_COUNTS = [
  panel("hint", loadHint, () => view.pattern),
  ...matches,
  panel("context", loadContext, question("ngram")),
  ...followers,
];
const OF_TEXT = [
  panel("sorts", async () => choices(SORTS, view.sort, (sort) => go({ sort })), () => view.sort),
  ...["lines-phrase", "trend-phrase"].map((id) => panel(id, loadPhrase, phraseAnd())),
  ...lines,
  panel("trend", loadTrend, phraseAnd("by")),
];

/** Refill the panels whose question has changed or failed, or with `again` all. It ends when the overview is drawn. */
function showView(again) {
  byId("words").checked = Boolean(view.words);
  byId("case").checked = Boolean(view.case);
  byId("by").value = grouping();
  const overview = Promise.all(OVERVIEW.map((show) => show(again)));
  for (const show of [...OF_COUNTS, ...(stats.documents === null ? [] : OF_TEXT)]) show(again);
  return overview;
}

export async function showStore(latest) {
  const isFirst = !stats;
  stats = latest;
  const keepsText = stats.documents !== null;
  for (const id of ["filter", "in-context", "over-time"]) byId(id).hidden = !keepsText;
  byId("no-text").hidden = keepsText;
  for (const menu of [byId("by"), byId("field")]) {
    const chosen = menu.value;
    menu.replaceChildren(...groupings().map((name) => new Option(name, name, false, name === chosen)));
  }
  forgetShared();
  await showView(true);
  if (isFirst && (view.ngram || view.pattern)) bringIntoSight(view.ngram ? "next" : "find"); // a link was opened
}

function onSubmit(id, act) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    act();
  });
}

watchView((earlier) => {
  if (view.pattern !== earlier.pattern) byId("pattern").value = view.pattern;
  if (stats) showView(false);
});
byId("pattern").value = view.pattern;
onSubmit("search", () => go({ pattern: byId("pattern").value.trim(), ngram: "" }, "find"));
onSubmit("condition", () => {
  const condition = byId("field").value + byId("operator").value + byId("value").value.trim();
  byId("value").value = "";
  go({ where: [...new Set([...conditions(), condition])].join("\n") });
});
byId("words").addEventListener("change", ({ target }) => go({ words: target.checked ? "only" : "" }));
byId("case").addEventListener("change", ({ target }) => go({ case: target.checked ? "any" : "" }));
byId("by").addEventListener("change", ({ target }) => go({ by: target.value }));
for (const id of ["orders", "top", "matches", "followers", "sorts", "conditions"]) moveByArrows(byId(id));
