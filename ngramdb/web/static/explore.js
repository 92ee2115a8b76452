// The lists and charts. All that they show follows from the view, which is kept in the page's address.

import { bars, concordance, element, note, percent, trendChart, whole, zipfChart } from "./draw.js";
import { address, byId, get, moveByArrows, panel } from "./panels.js";

const DEFAULTS = { pattern: "", ngram: "", order: "1", words: "", sort: "", by: "" };
const FIRST_ROWS = 100;
const MORE_ROWS = 1000; // the most that the server gives at a time
const SORTS = { "": "as in the text", left: "by left", right: "by right" };

let stats = null;
let view = readAddress();
let batches = 0; // how many times more matches were asked for
const answers = new Map(); // by address, for the present view

/** Like `get`, for a question that several panels ask. */
function getOnce(route, parameters) {
  const key = address(route, parameters);
  if (!answers.has(key)) answers.set(key, get(route, parameters));
  return answers.get(key);
}

function readAddress() {
  return { ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
}

/** Change the view, as a step that Back can undo, and bring the part that answers into sight. */
function go(changes, section) {
  const settings = Object.entries({ ...view, ...changes }).filter(([name, value]) => value !== DEFAULTS[name]);
  const hash = settings.length ? `#${new URLSearchParams(settings)}` : "";
  if (hash !== location.hash) history.pushState(null, "", hash || location.pathname);
  showView();
  if (section) byId(section).scrollIntoView({ block: "nearest" });
}

export const follow = (ngram, bringIntoSight = true) => go({ ngram }, bringIntoSight && "next");

const order = () => Math.min(Math.max(parseInt(view.order) || 1, 1), stats?.order ?? 1);
const filter = () => ({ words_only: Boolean(view.words) });
const question = (...names) => () => JSON.stringify(names.map((name) => view[name]));
const download = (route, parameters) => element("a", { href: address(route, parameters), download: "" }, "Save all as CSV");

const matchRows = (matches) =>
  bars(matches.map(({ ngram, count }) => ({ label: ngram, count, onclick: () => follow(ngram) })), "Nothing matches.");

function choices(labels, chosen, choose) {
  return Object.entries(labels).map(([value, label]) => {
    const button = element("button", { onclick: () => choose(value) }, label);
    button.setAttribute("aria-pressed", String(value === chosen));
    return button;
  });
}

const showOrders = panel("orders", async () => {
  const labels = Object.keys(stats.rows_by_order).map((n) => [n, stats.order > 3 ? n : `${n}-grams`]);
  return choices(Object.fromEntries(labels), String(order()), (n) => go({ order: n }));
});

const showTop = panel(
  "top",
  async () => matchRows((await get("search", { pattern: "* ".repeat(order()), k: 50, ...filter() })).matches),
  question("order", "words"),
);

const showZipf = panel(
  "zipf",
  async () => zipfChart((await get("zipf", { markers: false, ...filter() })).curves.filter(({ points }) => points.length)),
  question("words"),
);

const interpret = () => getOnce("interpret", { pattern: view.pattern });

const showHint = panel(
  "hint",
  async () => [view.pattern ? (await interpret()).note : "A star is any word, or any part of one. Write \\* for a star."],
  question("pattern"),
);

const showMatches = panel(
  "matches",
  async () => {
    if (!view.pattern) return [];
    const asked = { pattern: (await interpret()).pattern, ...filter() };
    const { matches } = await get("search", { ...asked, k: FIRST_ROWS });
    for (let batch = 0; batch < batches; batch++) {
      matches.push(...(await get("search", { ...asked, k: MORE_ROWS, skip: matches.length })).matches);
    }
    return matchRows(matches);
  },
  question("pattern", "words"),
);

const showTotal = panel(
  "total",
  async () => {
    if (!view.pattern) return [];
    const asked = { pattern: (await interpret()).pattern, ...filter() };
    const { total } = await get("total", asked);
    const shown = Math.min(FIRST_ROWS + batches * MORE_ROWS, total);
    const onclick = () => {
      batches += 1;
      showMatches();
      showTotal();
      [...byId("matches").children].at(-1)?.focus();
    };
    const more = element("button", { onclick }, total - shown > MORE_ROWS ? "Show more" : "Show all");
    const figure = element("span", {}, `${whole(shown)} of ${whole(total)}`);
    return total ? [figure, ...(shown < total ? [more] : []), download("search.csv", asked)] : [];
  },
  question("pattern", "words"),
);

const followers = (k) => get("followers", { ngram: view.ngram, k, back_off: true });

const showContext = panel(
  "context",
  async () => {
    if (!view.ngram) return [];
    const { context, context_count } = await followers(1);
    const seen = `seen ${whole(context_count)} ${context_count === 1 ? "time" : "times"}`;
    const longest = view.ngram.split(" ").slice(-stats.order + 1 || Infinity).join(" ");
    const reason = context === longest ? `contexts have at most ${stats.order - 1} tokens` : "it is the longest that was seen";
    const cut = context === view.ngram ? "" : `, in place of “${view.ngram}”, since ${reason}`;
    return [element("strong", { dir: "auto" }, context || "any word"), element("span", { className: "note" }, seen + cut)];
  },
  question("ngram"),
);

const showFollowers = panel(
  "followers",
  async () => {
    if (!view.ngram) return [note("Choose any n-gram or word to see the words that follow it.")];
    const found = await get("followers", { ngram: view.ngram, k: 50, back_off: true, ...filter() });
    const rows = found.followers.map(({ word, count, probability }) => ({
      label: word,
      count,
      figure: `${whole(count)} · ${percent(probability)}`,
      onclick: word === "</s>" ? null : () => follow(`${found.context} ${word}`.trimStart()),
    }));
    return bars(rows, "No word follows this.");
  },
  question("ngram", "words"),
);

/** The phrase for the concordance and the trend: the n-gram that was chosen, or else the pattern, at its full length. */
async function phrase() {
  return view.ngram ? view.ngram.replaceAll("*", "\\*") : view.pattern && (await interpret()).whole;
}

const showSorts = panel("sorts", async () => choices(SORTS, view.sort, (sort) => go({ sort })));
const sorting = () => (view.sort ? { sort: view.sort } : {});

const showLines = panel(
  "lines",
  async () => {
    const wanted = await phrase();
    if (!wanted) return [note("Search for a phrase of any length, or choose an n-gram.")];
    return concordance((await get("concordance", { phrase: wanted, k: FIRST_ROWS, ...sorting() })).lines);
  },
  question("pattern", "ngram", "sort"),
);

const showLinesTotal = panel(
  "lines-total",
  async () => {
    const wanted = await phrase();
    if (!wanted) return [];
    const total = (await trend(wanted)).reduce((sum, { count }) => sum + count, 0);
    const figure = element("span", {}, `${whole(Math.min(FIRST_ROWS, total))} of ${whole(total)}`);
    return total ? [figure, download("concordance.csv", { phrase: wanted, ...sorting() })] : [];
  },
  question("pattern", "ngram"),
);

const groupings = () => [...stats.fields, "file", "folder"];
const grouping = () => (groupings().includes(view.by) ? view.by : groupings()[0]);
const trend = async (wanted) => (await getOnce("trend", { phrase: wanted, by: grouping() })).points;

const showTrend = panel(
  "trend",
  async () => {
    const wanted = await phrase();
    return wanted ? trendChart(await trend(wanted)) : [note("How common the phrase is, from one part to the next.")];
  },
  question("pattern", "ngram", "by"),
);

const DEPENDING_ON = [
  [["order"], [showOrders]],
  [["order", "words"], [showTop]],
  [["words"], [showZipf]],
  [["pattern", "words"], [showHint, showMatches, showTotal]],
  [["ngram", "words"], [showContext, showFollowers]],
];
const DEPENDING_ON_TEXT = [
  [["pattern", "ngram", "sort"], [showSorts, showLines, showLinesTotal]],
  [["pattern", "ngram", "by"], [showTrend]],
];

/** Refill the panels whose part of the view has changed, or with `everything` all of them. */
function showView(everything = false) {
  const earlier = view;
  view = readAddress();
  answers.clear();
  if (!stats) return;
  const changed = (name) => view[name] !== earlier[name];
  if (changed("pattern") || changed("words")) batches = 0;
  if (changed("pattern")) byId("pattern").value = view.pattern;
  byId("words").checked = Boolean(view.words);
  byId("by").value = grouping();
  for (const [names, panels] of [...DEPENDING_ON, ...(stats.documents === null ? [] : DEPENDING_ON_TEXT)]) {
    if (everything || names.some(changed)) for (const show of panels) show();
  }
}

export function showStore(latest) {
  stats = latest;
  const keepsText = stats.documents !== null;
  byId("in-context").hidden = byId("over-time").hidden = !keepsText;
  byId("no-text").hidden = keepsText;
  byId("by").replaceChildren(...groupings().map((name) => element("option", { value: name }, name)));
  showView(true);
}

byId("pattern").value = view.pattern;
byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  go({ pattern: byId("pattern").value.trim(), ngram: "" }, "find");
});
byId("words").addEventListener("change", ({ target }) => go({ words: target.checked ? "only" : "" }));
byId("by").addEventListener("change", ({ target }) => go({ by: target.value }));
addEventListener("popstate", () => showView());
for (const id of ["orders", "top", "matches", "followers", "sorts"]) moveByArrows(byId(id));
