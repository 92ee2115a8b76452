// Watch the store, and redraw the page whenever it has changed.

import { element, whole } from "./draw.js";
import { showStore } from "./explore.js";
import { byId, get } from "./panels.js";
import { showSurprise } from "./surprise.js";
import { showWriting } from "./write.js";

const POLL_MS = 2000;
const PATIENCE_MS = 5000;

let shown = ""; // the store's figures, as they were last drawn

function showFigures({ name, order, tokenizer, lowercase, tokens, sentences, documents, vocabulary, rows }) {
  document.title = `${name} · ngramdb`;
  byId("name").textContent = name;
  byId("settings").textContent = `order ${order} · ${tokenizer} tokenizer · ${lowercase ? "lowercase" : "case kept"}`;
  const figures = Object.entries({ tokens, sentences, documents, "word types": vocabulary, "n-grams": rows });
  byId("figures").replaceChildren(
    ...figures
      .filter(([, value]) => value !== null)
      .map(([label, value]) => element("div", {}, element("dt", {}, label), element("dd", {}, whole(value)))),
  );
}

async function watch() {
  try {
    const stats = await get("stats", {}, AbortSignal.timeout(PATIENCE_MS));
    byId("status").textContent = "";
    if (JSON.stringify(stats) !== shown) for (const show of [showFigures, showStore, showWriting, showSurprise]) show(stats);
    shown = JSON.stringify(stats);
  } catch (error) {
    byId("status").textContent = error.message;
    shown = "";
  }
  setTimeout(watch, POLL_MS);
}

watch();
