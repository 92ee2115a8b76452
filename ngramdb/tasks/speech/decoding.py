"""Decode one utterance."""

import math
from typing import Any, NamedTuple

import numpy as np

from ngramdb.models.model import Model, Storage
from ngramdb.models.tables.layout import TABLE
from ngramdb.support.arrays import Floats
from ngramdb.tasks.speech.labels import Labels
from ngramdb.tasks.speech.lexicon import LEAST_LOG10, START_ID, Lexicon
from ngramdb.tasks.speech.search import KEPT, Limits, Search, Weights, advance

_NO_TABLES = Storage(np.frombuffer(b"", np.uint8), np.zeros(0, TABLE))
_MOST_ANSWERS = 200_000
# A wider beam is of use only if it is given more to choose from.
_LABEL_DEPTH, _WINDOW = 3, 4.5


class Word(NamedTuple):
    word: str
    first: int  # frame
    last: int


class Transcript(NamedTuple):
    text: str
    score: float
    words: list[Word]


class Prepared(NamedTuple):
    """What a decoder has worked out from one state of its model."""

    lexicon: Lexicon
    words: list[str]  # by id
    answers: dict[tuple[int, ...], float]  # from a model that has no tables, and so is slow to ask


def transcripts(
    model: Model, prepared: Prepared, labels: Labels, frames: Floats, weights: Weights, beam: int, k: int
) -> list[Transcript]:
    """The k best, from the best down. The model is held at one commit."""
    beam = beam * min(k, 4) + k - 1
    limits = Limits(model.order, beam, k, _LABEL_DEPTH * math.log(beam + 1), _WINDOW * math.log(beam + 1))
    search, storage = Search.of(frames, limits), model.storage() or _NO_TABLES
    while asked := advance(*storage, search, prepared.lexicon, weights, limits):
        questions = map(tuple, search.questions[:asked].tolist())
        search.hypotheses["log10"][search.askers[:asked]] = [_answer(model, prepared, ids) for ids in questions]
    found = search.hypotheses[: search.progress[KEPT]]
    scores = found["acoustic"] + found["finished"]
    best = np.argsort(-scores, kind="stable")[:k]
    words = (_words_of(search.steps, step, labels) for step in found["step"][best].tolist())
    return [
        Transcript(labels.between_words.join(word for word, _, _ in some), score, some)
        for some, score in zip(words, scores[best].tolist())
    ]


def _answer(model: Model, prepared: Prepared, ids: tuple[int, ...]) -> float:
    _, words, answers = prepared
    if (log10 := answers.get(ids)) is None:
        if len(answers) > _MOST_ANSWERS:
            answers.clear()
        tokens = [words[id_] for id_ in ids[max(ids.count(START_ID) - 1, 0) :]]
        log10 = model.evaluate_words(" ".join(tokens), len(tokens) - 1)[0]
        log10 = answers[ids] = max(log10, LEAST_LOG10)
    return log10


def _words_of(steps: Any, last_step: int, labels: Labels) -> list[Word]:
    """Read a text back from its last step, which only ends its last word."""
    words: list[Word] = []
    before, _, _, last_frame, _, _ = steps.item(last_step)
    word, word_last = "", last_frame
    while before:
        before, label, frame, last_frame, _, _ = steps.item(before)
        if labels.texts[label]:
            word, first = labels.texts[label] + word, frame
        if labels.starts_word[label] or not before:
            words += [Word(word, first, word_last)] if word else []
            word, word_last = "", last_frame
    return words[::-1]
