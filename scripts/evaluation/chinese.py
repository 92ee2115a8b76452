"""`decode` and `classify` on Chinese without spaces, with default stores. Every tenth paragraph is held out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from evaluation.bench import Bench, agreement, lines, run
from evaluation.classification import compare

TOPICS = {"比赛": "sport", "企业": "business", "总统": "abroad", "农民": "farming", "艺术": "arts"}
_HAN = re.compile("[\u4e00-\u9fff]+")
_CLAUSES = 300


def pinyin(bench: Bench) -> Iterator[str]:
    """From syllables without tones back to characters, each among all that the training text has for its syllable."""
    from pypinyin import lazy_pinyin

    paragraphs = [line.replace(" ", "") for line in lines(bench.chinese)]
    train = [line for number, line in enumerate(paragraphs) if number % 10]
    counts, homophones = Counter("".join(_HAN.findall("".join(train)))), defaultdict(list)
    for character, _ in counts.most_common():
        homophones[lazy_pinyin(character)[0]].append(character)
    clauses = [clause for line in paragraphs[::10] for clause in _HAN.findall(line) if len(clause) > 4]
    clauses = clauses[:: max(len(clauses) // _CLAUSES, 1)]
    choices = [[homophones[lazy_pinyin(character)[0]] or ["？"] for character in clause] for clause in clauses]
    lattices = ("".join(f"{{{'|'.join(position)}}}" for position in clause) for clause in choices)
    result, truth = run("decode", bench.store("chinese", train), stdin=lattices), "".join(clauses)
    positions = [position for clause in choices for position in clause]
    yield (
        f"characters right: {agreement(''.join(result.column('text')), truth)} in {result.seconds:.1f} s, "
        f"among {sum(map(len, positions)) / len(positions):.0f} alternatives on average; "
        f"always the commonest: {agreement((position[0] for position in positions), truth)}"
    )
    for clause, text in list(zip(clauses, result.column("text")))[1:4]:
        yield f"{' '.join(lazy_pinyin(list(clause)))} -> {text} ({clause})"


def topics(bench: Bench) -> Iterator[str]:
    """A paragraph with just one of the key words has that topic, and loses the word. The peer gets words ready cut."""
    rows = []
    for line in lines(bench.chinese):
        if len(found := [word for word in TOPICS if word in line]) == 1:
            rows.append((TOPICS[found[0]], line.replace(found[0], "")))
    train = [row for number, row in enumerate(rows) if number % 10]
    yield compare(bench, "topics", train, rows[::10])
