import { bars, element, note, percent, whole, zipfChart } from "./draw.js";

const POLL_MS = 2000;
const MOST_BITS = 20; // the surprisal that gets the full colour
const CHINESE = /[\p{Script=Han}\u3001-\u303f\uff01-\uff20]/u; // characters and punctuation

const byId = (id) => document.getElementById(id);
const text = byId("text");
const state = { stats: null, order: 1, pattern: "", ngram: "" };

async function get(route, parameters = {}) {
  const response = await fetch(`api/${route}?${new URLSearchParams(parameters)}`).catch(() => {
    throw new Error("The server does not answer. Is `ngramdb serve` still running?");
  });
  const body = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(body.error);
  return body;
}

/** A function that refills a panel. One request is out at a time, and an answer that is out of date is dropped. */
function panel(id, load) {
  const node = byId(id);
  let stale = false;
  return async () => {
    stale = true;
    if (node.ariaBusy === "true") return;
    node.ariaBusy = "true";
    while (stale) {
      stale = false;
      const children = await load().catch((error) => [element("p", { className: "error" }, error.message)]);
      if (!stale) node.replaceChildren(...children);
    }
    node.ariaBusy = "false";
  };
}

async function matches(pattern, k) {
  const found = await get("search", { pattern, k });
  const rows = found.matches.map(({ ngram, count }) => ({ label: ngram, count, onclick: () => follow(ngram) }));
  return bars(rows, "Nothing matches.");
}

const showZipf = panel("zipf", async () => zipfChart((await get("zipf")).curves.filter(({ points }) => points.length)));

const showTop = panel("top", () => matches("* ".repeat(state.order), 50));

const showMatches = panel("matches", async () =>
  state.pattern.trim()
    ? matches(state.pattern, 100)
    : [note("A star is any word, or any part of one. Write \\* for a star itself.")],
);

const showFollowers = panel("followers", async () => {
  if (!state.ngram) return [note("Click any n-gram or word to see the words that follow it.")];
  const { context, context_count, followers } = await get("followers", { ngram: state.ngram, k: 50 });
  byId("context").replaceChildren(
    element("strong", { dir: "auto" }, context || "any word"),
    element("span", { className: "note" }, `seen ${whole(context_count)} ${context_count === 1 ? "time" : "times"}`),
  );
  const rows = followers.map(({ word, count, probability }) => ({
    label: word,
    count,
    figure: `${whole(count)} · ${percent(probability)}`,
    onclick: word === "</s>" ? null : () => follow(`${context} ${word}`),
  }));
  return bars(rows, "Nothing follows this in the store.");
});

const showSuggestions = panel("suggestions", async () => {
  const typed = text.value;
  const { suggestions } = await get("suggest", { text: typed });
  return suggestions.map(({ word, probability, append }) => {
    const onclick = () => accept(typed, append);
    return element("button", { onclick }, element("bdi", {}, word), element("small", {}, percent(probability)));
  });
});

const showSurprise = panel("surprise", async () => {
  if (!text.value.trim()) return [];
  const { sentences } = await get("surprise", { text: text.value });
  return sentences.map((tokens) => element("p", { dir: "auto" }, ...tokens.map(colouredToken)));
});

function colouredToken({ word, bits, unknown }, place, tokens) {
  const ngram = tokens.slice(0, place + 1).slice(-state.stats.order).map((token) => token.word);
  const properties = {
    className: unknown ? "unknown" : "",
    title: bits === null ? "probability 0" : `${bits.toFixed(1)} bits`,
    style: { "--heat": 0.04 + 0.76 * Math.min((bits ?? MOST_BITS) / MOST_BITS, 1) ** 1.5 },
    onclick: () => follow(ngram.join(" ")),
  };
  return element("button", properties, word);
}

function follow(ngram) {
  state.ngram = ngram;
  showFollowers();
  byId("next").scrollIntoView({ block: "nearest" });
}

function accept(typed, append) {
  if (typed !== text.value) return; // the suggestion is for older text
  const { tokenizer } = state.stats;
  const spacesAreTokens = /^(chars|hf)/.test(tokenizer);
  if (spacesAreTokens) text.value += append;
  else if (tokenizer !== "whitespace" && CHINESE.test(append)) text.value += append.trimStart();
  else text.value += `${append} `;
  text.focus();
  showWriting();
}

function showWriting() {
  showSuggestions();
  showSurprise();
}

function showOrders() {
  const buttons = Object.keys(state.stats.rows_by_order).map(Number).map((order) => {
    const onclick = () => {
      state.order = order;
      showOrders();
      byId("orders").children[order - 1].focus();
    };
    const label = state.stats.order > 3 ? order : `${order}-grams`;
    return element("button", { onclick, ariaPressed: String(order === state.order) }, label);
  });
  byId("orders").replaceChildren(...buttons);
  showTop();
}

function showStats({ name, order, tokenizer, lowercase, tokens, sentences, vocabulary, rows }) {
  document.title = `${name} · ngramdb`;
  byId("name").textContent = name;
  byId("settings").textContent = `order ${order} · ${tokenizer} tokenizer · ${lowercase ? "lowercase" : "case kept"}`;
  const figures = Object.entries({ tokens, sentences, "word types": vocabulary, "n-grams": rows });
  byId("figures").replaceChildren(
    ...figures.map(([label, value]) => element("div", {}, element("dt", {}, label), element("dd", {}, whole(value)))),
  );
}

/** Redraw everything whenever the store has changed. */
async function watch() {
  try {
    const stats = await get("stats");
    const wasDown = byId("status").textContent;
    byId("status").textContent = "";
    if (wasDown || stats.generation !== state.stats?.generation) {
      state.stats = stats;
      for (const show of [showStats, showOrders, showWriting, showMatches, showFollowers, showZipf]) show(stats);
    }
  } catch (error) {
    byId("status").textContent = error.message;
  }
  setTimeout(watch, POLL_MS);
}

text.addEventListener("input", showWriting);
text.addEventListener("keydown", (event) => {
  const first = byId("suggestions").querySelector("button");
  if (event.key === "Escape") byId("suggestions").replaceChildren(); // so that Tab can leave the box
  if (event.key === "Tab" && !event.shiftKey && !event.isComposing && first && text.value) {
    event.preventDefault();
    first.click();
  }
});
byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  state.pattern = byId("pattern").value;
  showMatches();
});
watch();
