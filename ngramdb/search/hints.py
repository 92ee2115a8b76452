"""Work out what someone meant by a pattern that would find nothing as it stands."""

from functools import partial
from typing import NamedTuple

import regex

from ngramdb.search.patterns import search
from ngramdb.settings import END, START
from ngramdb.store.connect import DriverConnection
from ngramdb.store.read.counts import count_of
from ngramdb.store.read.spellings import spellings
from ngramdb.store.store import Store
from ngramdb.tokens.patterns import ANY_WORD, Pattern, TokenPattern, folded, parse
from ngramdb.tokens.spacing import UNSPACED
from ngramdb.tokens.word_filter import EVERYTHING

_LONGEST_WORD = 40  # characters, in cutting a string into known words
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_EDGE = regex.compile(rf"(?<=[{UNSPACED}\W])|(?=[{UNSPACED}\W])|$", regex.VERSION1)  # where a word may end


class Interpretation(NamedTuple):
    pattern: str  # what to search for
    whole: str  # the same before it was cut down to the store's order
    note: str  # what was made of the given pattern; empty if nothing needs saying
    ignore_case: bool  # whether it matches only in another case


def interpret(store: Store, pattern: str) -> Interpretation:
    order, slots, notes = store.settings.order, parse(pattern, store.tokenizer), []
    respelled = [each for slot in slots for each in _respelled(store, slot)]
    if respelled.count(ANY_WORD) > slots.count(ANY_WORD):
        notes.append("A star that touches a word matches only within one token, so it was set apart.")
    elif respelled != slots:
        notes.append("It was respelled as the store has it.")
    tokens = list(map(_written, respelled))
    if len(tokens) > len(pattern.split()):
        notes.append(f"To this store it is {len(tokens)} tokens: {' · '.join(tokens)}")
    if len(tokens) > order:
        notes.append(f"The longest n-grams have {order} tokens, so only the last {order} are searched for.")
    unknown = [slot[0] for slot in respelled if len(slot) == 1 and not _is_known(store, slot[0])]
    notes += [f"The store has no word “{word}”." for word in unknown[:3]]
    stretches = [respelled[start : start + order] for start in range(max(len(respelled) - order, 0) + 1)]
    missing = [] if unknown else [each for each in stretches if any(map(any, each)) and not _matches(store, each)]
    if ignore_case := bool(missing) and all(_matches(store, each, ignore_case=True) for each in missing):
        notes.append("Nothing has just this case, so these are the matches in any case.")
    whole = pattern if respelled == slots else " ".join(tokens)
    searched = " ".join(tokens[-order:]) if len(tokens) > order else whole
    return Interpretation(searched, whole, " ".join(notes), ignore_case)


def _matches(store: Store, slots: list[TokenPattern], ignore_case: bool = False) -> bool:
    pattern = Pattern(slots, {})
    return bool(search(store, pattern.in_any_case() if ignore_case else pattern, EVERYTHING, 1))


def _written(slot: TokenPattern) -> str:
    return "*".join(part.replace("*", "\\*") for part in slot)


def _is_known(store: Store, word: str) -> bool:
    """Whether the store has the word, in any case."""

    def is_counted(connection: DriverConnection) -> bool:
        return any(count_of(connection, [each]) for each in spellings(connection, folded(word)))

    return word in (START, END) or store.file.look_up(is_counted)


def _apostrophes(text: str) -> list[str]:
    return list(dict.fromkeys([text, text.replace("’", "'"), text.replace("'", "’")]))


def _respelled(store: Store, slot: TokenPattern) -> list[TokenPattern]:
    """The slot itself if the store has a word for it. Otherwise one with another apostrophe, or several known words."""
    if len(slot) == 1:
        for spelling in filter(partial(_is_known, store), _apostrophes(slot[0])):
            return [(spelling,)]
        return next(filter(None, map(partial(_known_words, store), _apostrophes(slot[0]))), [slot])
    if slot == ANY_WORD:
        return [slot]
    for option in (tuple(each.split("\0")) for each in _apostrophes("\0".join(slot))):
        if _matches(store, [option]) or _matches(store, [option], ignore_case=True):
            return [option]
    words = [_known_words(store, part) for part in slot]
    if _UNSPACED.search("".join(slot)) and all(found or not part for part, found in zip(slot, words)):
        return [each for found in words for each in (ANY_WORD, *found)][1:]
    return [slot]


def _known_words(store: Store, text: str) -> list[TokenPattern]:
    """Cut the text by taking the longest known word each time. The result is empty if that fails."""
    words: list[TokenPattern] = []
    while text:
        ends = [edge.start() for edge in _EDGE.finditer(text) if 0 < edge.start() <= _LONGEST_WORD]
        if not (end := next((end for end in reversed(ends) if _is_known(store, text[:end])), 0)):
            return []
        words.append((text[:end],))
        text = text[end:]
    return words
