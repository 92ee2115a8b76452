// The box to write in: suggestions at the cursor, and a colour for how surprising each word is.

import { element, percent } from "./draw.js";
import { follow } from "./explore.js";
import { byId, get, moveByArrows, panel } from "./panels.js";

const MOST_BITS = 20; // the surprisal that gets the full colour
const MOST_CHARACTERS = 2000; // that the server takes at a time
const CONTEXT_CHARACTERS = 600;
const CLINGS_TO_LEFT = /^[\p{Terminal_Punctuation}\p{Pe}”’»…%]$/u;
// The last place in a stretch where a paragraph ends, or else a sentence, or else a word. Short words may be titles.
const CUTS = [/^.*\n\s*\n/su, /^.*(?:(?:\p{L}{4}|\P{L}\p{Ll}{2,3})[.!?]["'”’)]*\s+|[。！？]”?)/su, /^.*\s/su];

const box = byId("text");
let longestNgram = 1;
let spaceAddedAt = -1; // where the cursor stood after a suggestion that a space was added to
let dismissed = false;
let suggested = Promise.resolve();
let coloured = new Map(); // each stretch of the text, with its paragraphs

const beforeCursor = () => box.value.slice(0, box.selectionStart);

const fillSuggestions = panel("suggestions", async () => {
  if (dismissed) return [];
  const typed = beforeCursor();
  const { suggestions } = await get("suggest", { text: typed.slice(-CONTEXT_CHARACTERS), prose: true });
  return suggestions.map((suggestion) => {
    const { word, probability } = suggestion;
    const onclick = () => typed === beforeCursor() && accept(suggestion); // or else it is for older text
    return element("button", { onclick }, element("bdi", {}, word), element("small", {}, percent(probability)));
  });
});

function showSuggestions() {
  dismissed = false;
  suggested = Promise.all([suggested, fillSuggestions()]);
}

/** Put text in place of the last `erased` characters before the cursor, as one step that the browser can undo. */
function type(text, erased) {
  box.focus();
  box.setSelectionRange(box.selectionStart - erased, box.selectionEnd);
  document.execCommand("insertText", false, text); // browsers have nothing newer that keeps the undo history
}

function accept({ append, erase, then_space }) {
  const addsSpace = then_space && !/^[\s\p{P}]/u.test(box.value.slice(box.selectionEnd));
  type(addsSpace ? `${append} ` : append, erase);
  spaceAddedAt = addsSpace ? box.selectionStart : -1;
}

function* stretches(text) {
  while (text.trim()) {
    const head = text.slice(0, MOST_CHARACTERS);
    const stretch = head === text ? head : (CUTS.map((cut) => cut.exec(head)?.[0]).find(Boolean) ?? head);
    yield stretch;
    text = text.slice(stretch.length);
  }
}

const showSurprise = panel("surprise", async () => {
  const known = coloured;
  const current = (coloured = new Map());
  const paragraphs = [];
  for (const text of stretches(box.value)) {
    current.set(text, known.get(text) ?? (await get("surprise", { text, prose: true })).sentences);
    paragraphs.push(...current.get(text).map((tokens) => element("p", { dir: "auto" }, ...tokens.map(colouredToken))));
  }
  return paragraphs;
});

function colouredToken({ word, bits, unknown }, place, tokens) {
  const ngram = tokens.slice(Math.max(place + 1 - longestNgram, 0), place + 1).map((token) => token.word);
  const figure = `${bits === null ? "probability 0" : `${bits.toFixed(1)} bits`}${unknown ? ", never seen" : ""}`;
  const showFigure = () => (byId("figure").textContent = `${word}: ${figure}`);
  const properties = {
    className: unknown ? "unknown" : "",
    title: figure,
    style: { "--heat": 0.04 + 0.76 * Math.min((bits ?? MOST_BITS) / MOST_BITS, 1) ** 1.5 },
    onfocus: showFigure,
    onclick: () => {
      showFigure();
      follow(ngram.join(" "), false); // scrolling would take the figure out of sight
    },
  };
  return element("button", properties, word);
}

export function showWriting({ order, tokenizer }) {
  longestNgram = order;
  box.dataset.joinsPunctuation = tokenizer !== "whitespace";
  coloured = new Map();
  showSuggestions();
  showSurprise();
}

box.value = sessionStorage.getItem("text") ?? "";

box.addEventListener("beforeinput", (event) => {
  const followsOurSpace = spaceAddedAt === box.selectionStart && box.dataset.joinsPunctuation === "true";
  spaceAddedAt = -1;
  if (followsOurSpace && event.inputType === "insertText" && CLINGS_TO_LEFT.test(event.data)) {
    event.preventDefault();
    type(event.data, 1);
  }
});

box.addEventListener("input", () => {
  byId("figure").textContent = "";
  showSuggestions();
  showSurprise();
  sessionStorage.setItem("text", box.value);
});

let cursor = 0;
for (const name of ["keyup", "click", "select"]) {
  box.addEventListener(name, () => {
    if (cursor !== box.selectionStart) showSuggestions();
    cursor = box.selectionStart;
  });
}

box.addEventListener("keydown", async (event) => {
  const first = () => byId("suggestions").querySelector("button");
  if (event.isComposing || event.shiftKey || event.ctrlKey || event.altKey || event.metaKey) return;
  if (event.key === "Escape") {
    dismissed = true;
    cursor = box.selectionStart;
    byId("suggestions").replaceChildren();
    fillSuggestions(); // so that an answer which is still on its way is dropped
  } else if (event.key === "ArrowDown" && box.selectionEnd === box.value.length && first()) {
    event.preventDefault();
    first().focus();
  } else if (event.key === "Tab" && box.value && first()) {
    event.preventDefault();
    const typed = beforeCursor();
    showSuggestions(); // a quick typist is ahead of those that are shown
    await suggested;
    if (typed === beforeCursor()) first()?.click();
  }
});

byId("suggestions").addEventListener("keydown", (event) => {
  if (event.key !== "Escape" && event.key !== "ArrowUp") return;
  event.preventDefault();
  event.stopImmediatePropagation();
  box.focus();
});
for (const id of ["suggestions", "surprise"]) moveByArrows(byId(id));
