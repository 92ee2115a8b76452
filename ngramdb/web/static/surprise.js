// Colour each word of the text in the box by how surprising it is.

import { element } from "./draw.js";
import { byId, get, moveByArrows, panel } from "./panels.js";
import { follow } from "./view.js";

const MOST_BITS = 20; // the surprisal that gets the full colour
const MOST_CHARACTERS = 2000; // that the server takes at a time
// The last place in a stretch where a paragraph ends, or else a sentence, or else a word. Short words may be titles.
const CUTS = [/^.*\n\s*\n/su, /^.*(?:(?:\p{L}{4}|\P{L}\p{Ll}{2,3})[.!?]["'”’)]*\s+|[。！？]”?)/su, /^.*\s/su];

const box = byId("text");
let longestNgram = 1;
let coloured = new Map(); // each stretch of the text, with its paragraphs

function* stretches(text) {
  while (text.trim()) {
    const head = text.slice(0, MOST_CHARACTERS);
    const stretch = head === text ? head : (CUTS.map((cut) => cut.exec(head)?.[0]).find(Boolean) ?? head);
    yield stretch;
    text = text.slice(stretch.length);
  }
}

const fill = panel("surprise", async () => {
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
      follow(ngram.join(" "));
    },
  };
  return element("button", properties, word);
}

export function showSurprise({ order }) {
  longestNgram = order;
  coloured = new Map();
  fill();
}

box.addEventListener("input", () => {
  byId("figure").textContent = "";
  fill();
});
moveByArrows(byId("surprise"));
