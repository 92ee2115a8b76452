"""Score each record of a file, in order, a batch at a time."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ngramdb.models.letter_case import require_same_case
from ngramdb.models.model import Model
from ngramdb.reading.deciding import open_text
from ngramdb.reading.fields import Record
from ngramdb.reading.options import ReadOptions
from ngramdb.settings import AnyPath
from ngramdb.support.arrays import Floats, Ints
from ngramdb.support.batching import batched
from ngramdb.support.threads import parallel_map
from ngramdb.tokens.sentences import split_records
from ngramdb.tokens.token_ids import encode_sentences

_SAMPLE_RECORDS, _SAMPLE_CHARACTERS = 100, 200


class DocumentScore(NamedTuple):
    document: int  # from 1
    log10_prob: float
    tokens: int  # with the </s> of each sentence
    unknown: int
    perplexity: float | None  # None if the record has no text
    seen: float | None  # the share of its n-grams of the model's order that the model has counted; None if it has none
    fields: dict[str, Any]  # those that were asked for


class Scores(NamedTuple):
    """Some records. Each array has the shape (records,). A ratio is NaN where there is nothing to divide by."""

    log10: Floats
    tokens: Ints
    unknown: Ints
    seen: Floats

    @property
    def entropy(self) -> Floats:
        """The log10 of the perplexity."""
        return np.divide(-self.log10, self.tokens, out=np.full(len(self.tokens), np.nan, float), where=self.tokens > 0)


def score_records(model: Model, records: Sequence[Record], with_seen: bool = True) -> Scores:
    model.require_probabilities("has no perplexity")
    scored = model.score_batch([text for _, text, _ in records])
    has_words = scored.tokens > 1  # a model scores the </s> even of an empty sentence
    log10, seen = np.where(has_words, scored.log10, 0), np.full(len(records), np.nan, float)
    if with_seen:
        counted, ngrams = scored.counted(model.order)
        np.divide(counted, ngrams, out=seen, where=ngrams > 0)
    return Scores(log10, scored.tokens * has_words, scored.unknown * has_words, seen)


def record_batches(records: Iterable[Record], models: Sequence[Model], name: str) -> Iterator[list[Record]]:
    """The start of the file, which `name` names, must be in the case of each model."""
    for number, batch in enumerate(batched(records, lambda record: len(record[1]), models[0].batch_characters)):
        for model in () if number else models:
            # A little of each of many records, so that one which shouts does not speak for the file.
            sample = [text[:_SAMPLE_CHARACTERS] for _, text, _ in batch[:_SAMPLE_RECORDS]]
            require_same_case(model, encode_sentences(sample, model.tokenizer), name)
        yield batch


def score_documents(model: Model, path: AnyPath, options: ReadOptions, keep: Sequence[str]) -> Iterator[DocumentScore]:
    with open_text(path, options) as (file, reading):
        done, batches = 0, record_batches(split_records(file, reading, model.tokenizer, keep), [model], file.label)
        for rows in parallel_map(partial(_rows, model, keep), batches):
            yield from (DocumentScore(number, *row) for number, row in enumerate(rows, done + 1))
            done += len(rows)


def _rows(model: Model, keep: Sequence[str], records: list[Record]) -> list[tuple[Any, ...]]:
    scores = score_records(model, records)
    with np.errstate(over="ignore"):
        ratios = [[None if math.isnan(x) else x for x in each.tolist()] for each in (10**scores.entropy, scores.seen)]
    fields = (dict(zip(keep, kept)) for _, _, kept in records)
    return list(zip(scores.log10.tolist(), scores.tokens.tolist(), scores.unknown.tolist(), *ratios, fields))
