"""Spelling, reranking and homophones."""

import random
import string
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache

from evaluation.bench import Bench, agreement, lines, run, table

HOMOPHONES = "to too two, there their, for four, right write, week weak, sale sail, by buy, no know, new knew, one won"


def _gain(typed: list[str], meant: list[str], corrected: list[str]) -> str:
    """Lower-cased, over tokens that hold a letter or digit."""
    sentences = zip(*([line.lower().split() for line in text] for text in (typed, meant, corrected)), strict=True)
    words = [word for sentence in sentences for word in zip(*sentence) if any(map(str.isalnum, word[1]))]
    errors = sum(before != right for before, right, _ in words)
    fixed = sum(before != right == after for before, right, after in words)
    broken = sum(before == right != after for before, right, after in words)
    return (
        f"of {errors:,} errors fixes {fixed:,}, breaks {broken:,} ({broken / len(words):.2%} of {len(words):,} words), "
        f"net {fixed - broken:,}"
    )


def _symspell(bench: Bench) -> Callable[[str], str]:
    from symspellpy import SymSpell, Verbosity

    speller = SymSpell()
    for word, count in Counter(bench.train.read_text("utf-8").lower().split()).items():
        speller.create_dictionary_entry(word, count)

    @cache
    def best(word: str) -> str:
        if not (word.isalpha() and word.islower()):  # it does better if it leaves names alone
            return word
        return speller.lookup(word, Verbosity.TOP, include_unknown=True)[0].term

    return lambda line: " ".join(map(best, line.split()))


def _mistyped(line: str, generator: random.Random) -> str:
    words = line.split()
    for place, word in enumerate(words):
        if word.isalpha() and word.islower() and len(word) > 2 and generator.random() < 0.1:
            at, letter = generator.randrange(len(word) - 1), generator.choice(string.ascii_lowercase)
            first, second = word[at : at + 2]
            slip = generator.choice([second, letter + second, letter + first + second, second + first])
            words[place] = word[:at] + slip + word[at + 2 :]
    return " ".join(words)


def correct(bench: Bench) -> Iterator[str]:
    clean, generator, peer = lines(bench.test), random.Random(0), _symspell(bench)
    sets = {
        "spelling/test.tsv": tuple(map(list, zip(*table(bench.data / "spelling/test.tsv")))),
        "random slips": ([_mistyped(line, generator) for line in clean[::5]], clean[::5]),
        "clean text": (clean, clean),
    }
    for name, (typed, meant) in sets.items():
        result = run("correct", bench.english(), stdin=typed)
        speed = sum(len(line.split()) for line in typed) / result.seconds
        yield f"{name}: {_gain(typed, meant, result.column('corrected'))}; {speed:,.0f} tokens a second"
        yield f"{name}, symspellpy: {_gain(typed, meant, list(map(peer, typed)))}"


def rerank(bench: Bench) -> Iterator[str]:
    generator, sentences, candidates = random.Random(0), [], []
    for number, line in enumerate(lines(bench.test)):
        words = line.split()
        if places := [place for place in range(len(words) - 1) if words[place] != words[place + 1]]:
            sentences.append(line)
            at = generator.choice(places)
            words[at : at + 2] = words[at + 1], words[at]
            candidates += [f"{number}\t{' '.join(words)}", f"{number}\t{line}"]  # so a tie counts as a miss
    for name, options in (("by default", ()), ("without word classes", ("--class-weight", "0"))):
        result = run("rerank", bench.english(), "--grouped", "-k", "1", *options, stdin=candidates)
        yield f"{name}, the original wins {agreement(result.column('text'), sentences)}; {result.seconds:.1f} s"


def decode(bench: Bench) -> Iterator[str]:
    choices = {word: f"{{{group.replace(' ', '|')}}}" for group in HOMOPHONES.split(", ") for word in group.split()}
    sentences = [line for line in lines(bench.test) if not set(line) & set("{}\\")]
    words = " ".join(sentences).split()
    lattices = [" ".join(choices.get(word, word) for word in line.split()) for line in sentences]
    chosen = " ".join(run("decode", bench.english(), stdin=lattices).column("text")).split()
    pairs = [pair for pair in zip(words, chosen, strict=True) if pair[0] in choices]
    yield f"homophones: {agreement(*zip(*pairs))}"
