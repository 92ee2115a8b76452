"""`decode --pinyin`, `correct` and `classify` on Chinese. Every tenth paragraph is held out."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from evaluation.bench import WHITESPACE, Bench, agreement, lines, run
from evaluation.classification import compare

TOPICS = {"比赛": "sport", "企业": "business", "总统": "abroad", "农民": "farming", "艺术": "arts"}
_HAN = re.compile("[\u4e00-\u9fff]+")
_CLAUSES = 1000


def _split(bench: Bench) -> tuple[dict[str, Path], list[str], dict[str, list[str]]]:
    """Stores of the training part, held-out clauses, and the training part's characters by sound, commonest first."""
    from pypinyin import lazy_pinyin

    paragraphs = lines(bench.chinese)
    segmented = [line for number, line in enumerate(paragraphs) if number % 10]
    train, homophones = [line.replace(" ", "") for line in segmented], defaultdict(list)
    for character, _ in Counter("".join(_HAN.findall("".join(train)))).most_common():
        homophones[lazy_pinyin(character)[0]].append(character)
    clauses = [clause for line in paragraphs[::10] for clause in _HAN.findall(line.replace(" ", "")) if len(clause) > 4]
    stores = {"characters": bench.store("chinese", train), "words": bench.store("segmented", segmented, *WHITESPACE)}
    return stores, clauses[:: max(len(clauses) // _CLAUSES, 1)], homophones


def pinyin(bench: Bench) -> Iterator[str]:
    """From syllables without tones back to characters."""
    from pypinyin import lazy_pinyin

    stores, clauses, homophones = _split(bench)
    sounds, truth = list(map(lazy_pinyin, clauses)), "".join(clauses)
    for (name, store), space in product(stores.items(), (" ", "")):
        result = run("decode", store, "--pinyin", stdin=map(space.join, sounds))
        fitted = (text.ljust(len(clause))[: len(clause)] for text, clause in zip(result.column("text"), clauses))
        right = agreement("".join(fitted), truth)
        yield f"a store of {name}, {'with' if space else 'without'} spaces: {right} in {result.seconds:.1f} s"
    commonest = (homophones[sound][:1] for clause in sounds for sound in clause)
    yield f"always the commonest: {agreement(map(''.join, commonest), truth)}"


def homophones(bench: Bench) -> Iterator[str]:
    """Clean clauses, and the same with one character changed to another of the five commonest with its sound."""
    from pypinyin import lazy_pinyin

    stores, clauses, by_sound = _split(bench)
    generator, slips = random.Random(1), []
    for clause in clauses:
        at = generator.randrange(len(clause))
        if others := [each for each in by_sound[lazy_pinyin(clause)[at]][:5] if each != clause[at]]:
            slips.append((clause[:at] + generator.choice(others) + clause[at + 1 :], clause))
    for name, store in stores.items():
        clean, wrong = run("correct", store, stdin=clauses), run("correct", store, stdin=(typed for typed, _ in slips))
        yield (
            f"a store of {name}: clean clauses left alone {agreement(clean.column('corrected'), clauses)} in "
            f"{clean.seconds:.1f} s; mended {agreement(wrong.column('corrected'), (meant for _, meant in slips))}"
        )


def topics(bench: Bench) -> Iterator[str]:
    """A paragraph with just one of the key words has that topic, and loses the word. The peer gets words ready cut."""
    rows = []
    for line in lines(bench.chinese):
        if len(found := [word for word in TOPICS if word in line]) == 1:
            rows.append((TOPICS[found[0]], line.replace(found[0], "")))
    train = [row for number, row in enumerate(rows) if number % 10]
    yield compare(bench, "topics", train, rows[::10])
