// The box to write in, and its suggestions.
//
// The suggestions follow from the text and the cursor alone: see `situation`. A word that is taken gets no space after
// it. That space is only owed, and is written once the next thing, typed or taken, shows that it belongs.

import { element, percent } from "./draw.js";
import { byId, get, moveByArrows, panel } from "./panels.js";

const CONTEXT_CHARACTERS = 600;
const PATIENCE_MS = 3000; // keys wait no longer than this for the suggestion that Tab takes
const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}！-｠`;
const STARTS_WORD = new RegExp(String.raw`^(?![${UNSPACED}])[\p{L}\p{N}\p{Ps}\p{S}“‘«¿¡#@&]`, "u");
const REST_OF_WORD = new RegExp(String.raw`^(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}])*`, "u");
const COMMANDS = { insertText: "insertText", insertLineBreak: "insertLineBreak", deleteContentBackward: "delete" };

const box = byId("text");
let spacesEveryToken = false;
let owingSpace = null; // the text up to the end of the word that was last taken, if a word after it needs a space
let dismissedIn = null; // the situation in which Escape was pressed
let latest = {}; // the last request for suggestions
let editing = false; // whether the page itself is changing the text
let waiting = 0; // how many keys wait their turn behind a Tab
let turn = Promise.resolve();

/** All that the suggestions depend on. `rest` is the part of a word that lies after the cursor. */
function situation() {
  const before = box.value.slice(0, box.selectionStart);
  const owed = before === owingSpace ? " " : "";
  const rest = /[\p{L}\p{M}\p{N}]$/u.test(before) ? REST_OF_WORD.exec(box.value.slice(box.selectionEnd))[0] : "";
  const text = (before + owed).slice(-CONTEXT_CHARACTERS);
  return { text, owed, rest, key: JSON.stringify([text, owed, rest, box.selectionStart, box.selectionEnd]) };
}

async function suggestionsIn({ text, rest, key }) {
  if (key === dismissedIn) return [];
  if (latest.text !== text) {
    latest = { text, answer: get("suggest", { text, prose: true }, AbortSignal.timeout(PATIENCE_MS)) };
    latest.answer.catch(() => (latest = {}));
  }
  const { prefix, suggestions } = await latest.answer;
  return rest && !prefix ? [] : suggestions; // no other word goes into the middle of one
}

const showSuggestions = panel("suggestions", async () => {
  const now = situation();
  return (await suggestionsIn(now)).map(({ word, probability }, place) => {
    const onclick = () => now.key === situation().key && inTurn(() => take(place));
    return element("button", { onclick }, element("bdi", {}, word), element("small", {}, percent(probability)));
  });
});

/** Edit at the cursor, as a step that the browser can undo. It has nothing newer that keeps the undo history. */
function edit(command, text) {
  editing = true;
  box.focus();
  document.execCommand(command, false, text);
  editing = false;
}

/** Whether a space belongs between a word that ends `before` and the start of `after`. */
function needsSpace(before, after) {
  if (spacesEveryToken) return /^\S/u.test(after);
  const isQuoting = before.split(/\n\s*\n/u).at(-1).split('"').length % 2 === 0;
  return after.startsWith('"') ? !isQuoting : STARTS_WORD.test(after);
}

async function take(place) {
  const now = situation();
  const suggestion = (await suggestionsIn(now))[place];
  if (!suggestion || now.key !== situation().key) return;
  const { append, erase, then_space } = suggestion;
  const [start, end] = [box.selectionStart - (now.owed ? 0 : erase), box.selectionEnd + now.rest.length];
  const added = (erase ? "" : now.owed) + append;
  const before = box.value.slice(0, start) + added;
  box.setSelectionRange(start, end);
  edit("insertText", then_space && needsSpace(before, box.value.slice(end)) ? `${added} ` : added);
  box.setSelectionRange(before.length, before.length);
  owingSpace = then_space ? before : null;
  showSuggestions();
}

/** After something was typed: write the space that is owed, if it belongs. */
function settleSpace() {
  const [before, cursor] = [owingSpace, box.selectionStart];
  owingSpace = null;
  if (!before || !box.value.startsWith(before) || !needsSpace(before, box.value.slice(before.length, cursor))) return;
  box.setSelectionRange(before.length, before.length);
  edit("insertText", " ");
  box.setSelectionRange(cursor + 1, cursor + 1);
  showSuggestions();
}

/** Do something after all that is already waiting, so that a quick typist's keys keep their order. */
function inTurn(act) {
  waiting += 1;
  turn = turn.then(act).catch(() => showSuggestions()).finally(() => (waiting -= 1));
}

export function showWriting({ tokenizer }) {
  spacesEveryToken = tokenizer === "whitespace";
  latest = {};
  showSuggestions();
}

box.value = sessionStorage.getItem("text") ?? "";

box.addEventListener("beforeinput", (event) => {
  if (!waiting || editing || !(event.inputType in COMMANDS)) return;
  event.preventDefault();
  inTurn(() => {
    edit(COMMANDS[event.inputType], event.data);
    settleSpace();
  });
});

box.addEventListener("input", ({ isComposing }) => {
  if (!editing && !isComposing) settleSpace();
  showSuggestions();
  sessionStorage.setItem("text", box.value);
});
box.addEventListener("compositionend", settleSpace);
document.addEventListener("selectionchange", () => document.activeElement === box && showSuggestions());

box.addEventListener("keydown", (event) => {
  const chips = byId("suggestions");
  const first = chips.querySelector("button");
  const mayHaveSome = situation().key !== dismissedIn && (first || chips.getAttribute("aria-busy") === "true");
  if (event.isComposing || event.shiftKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape") {
    dismissedIn = situation().key;
    chips.replaceChildren(); // at once, so that the next Tab does not land on one
    showSuggestions();
  } else if (event.key === "ArrowDown" && (event.altKey || box.selectionEnd === box.value.length) && first) {
    event.preventDefault();
    first.focus();
  } else if (mayHaveSome && (event.altKey ? /^[1-5]$/.test(event.key) : event.key === "Tab" && box.value)) {
    event.preventDefault();
    inTurn(() => take(event.altKey ? event.key - 1 : 0));
  }
});

byId("suggestions").addEventListener("keydown", (event) => {
  if (event.key !== "Escape" && event.key !== "ArrowUp") return;
  event.preventDefault();
  event.stopImmediatePropagation();
  box.focus();
});
moveByArrows(byId("suggestions"));
