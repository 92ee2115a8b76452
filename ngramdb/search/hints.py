"""Work out what someone meant by a pattern that would find nothing as it stands."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from ngramdb.search.patterns import search
from ngramdb.settings import END, START
from ngramdb.store.read.counts import count_of
from ngramdb.store.store import Store
from ngramdb.tokens.patterns import TokenPattern, parse
from ngramdb.tokens.spacing import UNSPACED

_LONGEST_WORD = 40  # characters, in cutting a string into known words
_EDGE = regex.compile(rf"(?<=[{UNSPACED}\W])|(?=[{UNSPACED}\W])|$", regex.VERSION1)  # where a word may end


class Interpretation(NamedTuple):
    pattern: str  # what to search for
    whole: str  # the same before it was cut down to the store's order
    note: str  # what was made of the given pattern; empty if nothing needs saying


def interpret(store: Store, pattern: str) -> Interpretation:
    order, slots, notes = store.settings.order, parse(pattern, store.tokenizer), []
    respelled = [each for slot in slots for each in _respelled(store, slot)]
    if respelled != slots:
        notes.append("It was respelled as the store has it.")
    tokens = list(map(_written, respelled))
    if len(tokens) > len(pattern.split()):
        notes.append(f"To this store it is {len(tokens)} tokens: {' · '.join(tokens)}")
    if len(tokens) > order:
        notes.append(f"The longest n-grams have {order} tokens, so only the last {order} are searched for.")
    unknown = [slot[0] for slot in respelled if len(slot) == 1 and not _is_known(store, slot[0])]
    notes += [f"The store has no word “{word}”." for word in unknown[:3]]
    whole = pattern if respelled == slots else " ".join(tokens)
    return Interpretation(" ".join(tokens[-order:]) if len(tokens) > order else whole, whole, " ".join(notes))


def _written(slot: TokenPattern) -> str:
    return "*".join(part.replace("*", "\\*") for part in slot)


def _is_known(store: Store, word: str) -> bool:
    return word in (START, END) or store.file.look_up(lambda connection: count_of(connection, [word])) > 0


def _spellings(text: str) -> Iterator[str]:
    for each in dict.fromkeys([text, text.replace("’", "'"), text.replace("'", "’")]):
        yield from dict.fromkeys([each, each.capitalize(), each.lower(), each.upper()])


def _respelled(store: Store, slot: TokenPattern) -> list[TokenPattern]:
    """The slot itself if the store has a word for it. Otherwise one in another case, or several known words."""
    if len(slot) > 1:
        options = (tuple(spelling.split("\0")) for spelling in _spellings("\0".join(slot)))
        return [next((each for each in options if not each[0] or search(store, _written(each), 1)), slot)]
    for spelling in _spellings(slot[0]):
        if _is_known(store, spelling):
            return [(spelling,)]
    return next(filter(None, (_known_words(store, spelling) for spelling in _spellings(slot[0]))), [slot])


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
