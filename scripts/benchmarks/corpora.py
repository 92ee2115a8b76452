"""Every corpus of the benchmark, made from one text. The same text always gives the same corpora.

Each is written when it is first asked for, and kept for later runs. Those that are larger or wider than the text are
synthetic, so they say something about time and memory, and nothing about a model's quality.
"""

import hashlib
import random
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

HELD_OUT_SHARE = 0.03
LANGUAGES = 10
GREEK, CYRILLIC = "αβγδεζηθικλμνξοπρστυφχψω", "абвгдежзиклмнопрстуфхцчш"
FUNCTION_WORDS = 200


class Words(NamedTuple):
    """Words to ask about, which the text, its training part and the wide corpora all have."""

    commonest: str
    pair: str
    middling: str
    rare: str


class Corpora:
    def __init__(self, source: Path, scratch: Path, held_out: Path | None = None) -> None:
        # This file is part of the digest, so that a change to it never leaves stale corpora in use.
        inputs = [path.read_bytes() for path in (source, held_out, Path(__file__)) if path]
        self.folder = scratch / f"corpora-{hashlib.sha256(b''.join(inputs)).hexdigest()[:12]}"
        self.folder.mkdir(parents=True, exist_ok=True)
        lines = list(read(source))
        end = len(lines) if held_out else int(len(lines) * (1 - HELD_OUT_SHARE))
        self.text = self.file("text.txt", lines)
        self.training = self.file("training.txt", lines[:end])
        self.held_out = self.file("held-out.txt", read(held_out) if held_out else lines[end:])

    def make(self, name: str, write: Callable[[Path], object]) -> Path:
        """Have a file or folder written unless it is there. It gets its name only when it is complete."""
        path = self.folder / name
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=self.folder) as unfinished:
                write(Path(unfinished, name))
                Path(unfinished, name).rename(path)
        return path

    def file(self, name: str, lines: Iterable[str]) -> Path:
        return self.make(name, lambda path: write_lines(path, lines))

    def files(self, name: str, contents: Iterable[list[str]]) -> Path:
        """A folder with a file for each list of lines."""

        def write(folder: Path) -> None:
            folder.mkdir()
            for number, lines in enumerate(contents):
                write_lines(folder / f"{number}.txt", lines)

        return self.make(name, write)

    def part(self, corpus: Path, first: int, last: int, of: int) -> Path:
        """The stretches from `first` to `last`, counted from 1, when the corpus is cut into `of` equal ones."""
        lines = chain.from_iterable(islice(stretches(corpus, of), first - 1, last))
        return self.file(f"{corpus.stem}-{first}-to-{last}-of-{of}.txt", lines)

    @property
    def wide(self) -> Path:
        """The training text as if it were in ten languages, so with far more word types."""
        return self.file("wide.txt", self._respelled(self.training))

    @property
    def wide_held_out(self) -> Path:
        return self.file("wide-held-out.txt", self._respelled(self.held_out))

    @property
    def other(self) -> Path:
        """As long as the text and with nearly the same words, but mostly with other n-grams."""
        return self.file("other.txt", _variants(self.text, [1]))

    def multiple(self, times: int) -> Path:
        """The wide corpus, followed by variants of it."""
        return self.file(f"x{times}.txt", chain(read(self.wide), _variants(self.wide, range(1, times))))

    @property
    def increment(self) -> Path:
        """A tenth of the wide corpus, in a variant that no multiple has."""
        return self.file("increment.txt", islice(_variants(self.wide, [0]), 0, None, 10))

    @cached_property
    def words(self) -> Words:
        tokens = " ".join(next(stretches(self.training, LANGUAGES))).split()
        ranked = _ranked(filter(str.isalpha, tokens))
        pairs = _ranked(f"{first} {second}" for first, second in pairwise(tokens) if (first + second).isalpha())
        return Words(ranked[0], pairs[0], ranked[len(ranked) // 100], ranked[-1])

    def _respelled(self, corpus: Path) -> Iterator[str]:
        """The first stretch stays. In each other one, the commonest letters are permuted, or change alphabet."""
        letters = _ranked(filter(str.isalpha, self.training.read_text(encoding="utf-8")[:1_000_000]))[: len(GREEK)]
        generator = random.Random(0)
        alphabets = [GREEK, CYRILLIC, *[letters] * (LANGUAGES - 3)]
        spellings = [letters, *(generator.sample(alphabet, len(letters)) for alphabet in alphabets)]
        for lines, spelling in zip(stretches(corpus, LANGUAGES), spellings):
            table = str.maketrans(dict(zip(letters, spelling)))
            yield from (line.translate(table) for line in lines)


def _variants(corpus: Path, seeds: Iterable[int]) -> Iterator[str]:
    """The corpus once for each seed, with its words changed.

    The function words stay. Each other word is replaced by one whose rank is near its own, which makes new n-grams and
    keeps the distribution of counts. The rarest quarter get a new ending, since real text keeps bringing new words.
    """
    words = _ranked(chain.from_iterable(map(str.split, read(corpus))))
    fixed, rare = min(FUNCTION_WORDS, len(words) // 10), len(words) * 3 // 4
    for seed in seeds:
        generator = random.Random(seed)
        blurred_ranks = {word: rank * generator.uniform(0.9, 1.1) for rank, word in enumerate(words)}
        replacements = words[:fixed] + sorted(words[fixed:], key=blurred_ranks.__getitem__)
        replacements[rare:] = [f"{word}{seed}" for word in replacements[rare:]]
        replace = dict(zip(words, replacements)).__getitem__
        yield from (" ".join(map(replace, line.split())) for line in read(corpus))


def _ranked(items: Iterable[str]) -> list[str]:
    return [item for item, _ in Counter(items).most_common()]


def read(path: Path) -> Iterator[str]:
    """The lines that are not blank, with one space between their tokens, which every peer splits alike."""
    with open(path, encoding="utf-8") as file:
        yield from (" ".join(tokens) for tokens in map(str.split, file) if tokens)


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    with open(path, "w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)
    return path


def stretches(corpus: Path, count: int) -> Iterator[list[str]]:
    """Cut a corpus into so many runs of lines, whose lengths differ by at most one."""
    total, lines = sum(1 for _ in read(corpus)), read(corpus)
    for number in range(count):
        yield list(islice(lines, total * (number + 1) // count - total * number // count))
