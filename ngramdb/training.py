"""Text straight to a model, with no store: stages 1 to 5 of `ingest.py`, and then the estimator in place of SQLite."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

import pyarrow.compute as pc

from ngramdb.counting.counter import add_up
from ngramdb.counting.segments import SortedCounts
from ngramdb.errors import ModelError
from ngramdb.ingest import find_new_text, segments_of
from ngramdb.kept.keeper import Keeper
from ngramdb.ledger.jobs import budget_beside_documents, with_progress
from ngramdb.models.backoff import BackoffModel
from ngramdb.models.estimate import Recipe, estimate
from ngramdb.models.model import Writable
from ngramdb.models.smoothing import KneserNey, report_fallback, smoother_named
from ngramdb.reading.files import STDIN, File
from ngramdb.reading.finding import find_files
from ngramdb.reading.options import ReadOptions
from ngramdb.settings import MEGABYTE, UNKNOWN, Progress
from ngramdb.store.store import Store
from ngramdb.support.arrays import Mask, Strings, as_mask, frugal_memory
from ngramdb.support.budget import Budget
from ngramdb.tokens.tokenizers import Tokenizer


class Training(Writable):
    """The model of some text. That is counted only once the writer has found nothing wrong with its own arguments."""

    def __init__(
        self,
        files: list[File],
        named: Sequence[str],
        options: ReadOptions,
        tokenizer: Tokenizer,
        smoothing: str | None,
        budget: Budget,
        progress: Progress,
    ) -> None:
        self._files, self._named, self._options, self._tokenizer = files, named, options, tokenizer
        self._smoothing, self._budget, self._progress = smoother_named(smoothing or KneserNey.name), budget, progress

    @property
    def tokenizer(self) -> Tokenizer:
        return self._tokenizer

    @property
    def origins(self) -> list[Store | Path]:
        return [Path(file.path) for file in self._files if file.path != STDIN and file.table is None]

    @property
    def name(self) -> str:
        return self._named[0] if len(self._named) == len(self._files) == 1 else "the text"

    @cached_property
    def _counts(self) -> SortedCounts:
        tokenizer, budget = self._tokenizer, self._budget.beside(files=len(self._files))
        jobs, _ = find_new_text(self._files, set(self._named), self._options, tokenizer, budget, [], False, Keeper())
        budget = budget_beside_documents(budget, jobs).beside_columns()
        segments = segments_of(with_progress(jobs, self._progress), tokenizer, budget, budget.threads)
        counts = next(add_up(segments, tokenizer.settings.order, budget), None)
        if counts is None:
            raise ModelError(f"{self.name} holds no sentences, so there is nothing to make a model of")
        if not counts.is_whole_corpus:
            raise ModelError(
                f"{self.name} has more different words than fit in the memory that is allowed. "
                f"Give a larger --memory, such as {3 * self._budget.memory // MEGABYTE}M"
            )
        return counts

    def knows(self, words: Strings) -> Mask:
        return as_mask(pc.and_(pc.is_in(words, self._counts.vocabulary.words), pc.not_equal(words, UNKNOWN)))

    def as_backoff(self, budget: Budget, words: Sequence[str] | None = None, prune: Sequence[int] = ()) -> BackoffModel:
        text = self._tokenizer.settings
        recipe = Recipe.of(self.name, self._smoothing, text.order, prune, words)
        model = estimate(self._counts, recipe, budget, text)
        del self._counts
        report_fallback(model.settings)
        return model


@contextmanager
def text_files(sources: Sequence[str], exclude: Sequence[str], out: Path, budget: Budget) -> Iterator[list[File]]:
    with frugal_memory(), ExitStack() as stack:
        yield find_files(sources, exclude, out, budget, stack)
