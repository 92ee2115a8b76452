"""`Database`, the one public class, and `open`, which gives one.

Every method only delegates. Most import their feature when first used, so that a query starts without loading NumPy.
docs/api.md is the manual for this file.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ngramdb import query
from ngramdb.errors import StoreError, at_least, require
from ngramdb.given import PathOrPaths, Sources, listed, paths_and_tables, table_files
from ngramdb.kept.selection import Selection, Where
from ngramdb.search.scope import Scope, limit
from ngramdb.settings import AnyPath, Progress, Settings, no_progress
from ngramdb.store.read.settings import read_generation
from ngramdb.store.store import Store
from ngramdb.support.arguments import checks_numbers, methods_check_numbers
from ngramdb.support.budget import Budget, budget_for
from ngramdb.tokens.markers import WORD
from ngramdb.tokens.tokenizers import Sentence, Tokenizer
from ngramdb.tokens.word_filter import EVERYTHING, WordFilter

if TYPE_CHECKING:
    from ngramdb.kept.concordance import Line
    from ngramdb.kept.trend import Point
    from ngramdb.models.live.model import LiveModel
    from ngramdb.query import Answer, Followers, Ngram
    from ngramdb.search.adhoc import Parameters, Result
    from ngramdb.search.collocations import Collocation
    from ngramdb.search.hints import Interpretation
    from ngramdb.search.keywords import Keyword
    from ngramdb.search.patterns import Match
    from ngramdb.store.read.sources import Source
    from ngramdb.store.write.session import Session
    from ngramdb.store.write.transaction import Change
    from ngramdb.tasks.correct.corrector import Correction
    from ngramdb.tasks.decode.alternatives import Alternatives
    from ngramdb.tasks.decode.decoding import Decoding
    from ngramdb.tasks.rerank.ranking import Candidate, Ranked
    from ngramdb.tasks.similar import Neighbour, Similarity
    from ngramdb.tasks.suggest import Suggestions, Surprise
    from ngramdb.tasks.tag.tagger import Tagging

T = TypeVar("T")

Stopwords = AnyPath | Iterable[str] | None
Rows = list[T] | Iterable[T]
"""A list, or with `k=None` an iterator."""


@checks_numbers
def open(
    path: AnyPath,
    *,
    order: int | None = None,
    tokenizer: str | None = None,
    lowercase: bool | None = None,
    keep_text: bool | None = None,
    create: bool = False,
    memory: int | str = "1G",
    temp_dir: AnyPath | None = None,
    progress: Progress | None = None,
) -> Database:
    """Open a store, or with `create` make one if there is none.

    A new store has order 3 and the `words` tokenizer, and keeps case but not text, unless told otherwise. Its file
    appears at its first use. An existing store has its own settings, and contradicting them is an error.
    """
    store = Store(path, order, tokenizer, lowercase, create, keep_text=keep_text)
    if not store.is_new:
        store.settings  # noqa: B018 (fail now if this is no store)
    elif not store.path.parent.is_dir():
        raise StoreError(f"{path}: there is no folder {store.path.parent}. Make it first")
    return Database(store, budget_for(memory, temp_dir, store.path), progress or no_progress)


@methods_check_numbers
class Database:
    """An open store. It always shows the latest commit of any process, in whichever file is at its path.

    Threads may share it, it may cross a fork, and it can be pickled.
    """

    def __init__(self, store: Store, budget: Budget, progress: Progress = no_progress) -> None:
        self._store, self._budget, self._progress = store, budget, progress
        self._models: dict[tuple[Any, ...], LiveModel] = {}  # for `probability`, which is called in loops
        self._create_on_close = True  # until a write is tried, which makes a new store only if it succeeds

    def __reduce__(self) -> tuple[Any, ...]:
        return Database, (self._store, self._budget)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        self._create_on_close &= error is None
        self.close()

    def close(self) -> None:
        (self._existing() if self._create_on_close else self._store).close()

    @property
    def path(self) -> Path:
        return self._store.path

    @property
    def settings(self) -> Settings:
        return self._store.settings

    @property
    def tokenizer(self) -> Tokenizer:
        return self._store.tokenizer

    @property
    def generation(self) -> int:
        """A number that every commit raises."""
        return self._existing().file.look_up(read_generation)

    def _existing(self) -> Store:
        """The store, for reading. If it is still to be created, it is now created empty."""
        if self._store.is_new:
            with self._writing() as session:
                if self._store.is_new:  # or else another writer has created it meanwhile
                    session.commit()
        return self._store

    def _writing(self) -> AbstractContextManager[Session]:
        from ngramdb.store.write.session import writing

        self._create_on_close = False
        return writing(self._store, self._budget, self._progress)

    # Changing a store

    def ingest(
        self,
        sources: Sources,
        *,
        format: str | None = None,
        encoding: str = "utf-8",
        field: str | None = None,
        column: int | None = None,
        sentences: str | None = None,
        language: str = "en",
        exclude: PathOrPaths = (),
        again: bool = False,
        cluster: Any = None,
        keep: str | Sequence[str] = (),
        min_count: int = 1,
    ) -> Change:
        """Count files, folders, `-` for standard input, or a table. What the store has already counted is skipped.

        `cluster` is a `distributed.Client`, or the address of a Dask scheduler. `keep` names the fields to keep with
        each record, in a store that keeps its text. An n-gram of two or more words that the store lacks enters it only
        if this call counts it `min_count` times.
        """
        from ngramdb.ingest import FileCounter, ingest
        from ngramdb.reading.options import ReadOptions

        self._create_on_close = False
        paths, tables = paths_and_tables(sources)
        options = ReadOptions(format, encoding, field, column, sentences, language)
        as_files = table_files(tables, options)
        counting: AbstractContextManager[FileCounter | None] = nullcontext()
        if cluster is not None:
            from ngramdb.cluster.client import counting_on

            counting = counting_on(cluster)
        with counting as counter, self._writing() as session:
            return ingest(session, paths, listed(exclude), options, again, counter, listed(keep), as_files, min_count)

    def add(self, sentences: Iterable[Sentence]) -> Change:
        """Count sentences, each text or a list of tokens. In text, a line break ends a sentence."""
        from ngramdb.ingest import add_sentences

        self._create_on_close = False
        return add_sentences(self._store, sentences, self._budget, self._progress)

    def subtract(self, sentences: Iterable[Sentence], *, scrub: bool = True) -> Change:
        """Take back sentences given to `add`. `scrub` rewrites the file, so that no trace of them is left."""
        from ngramdb.ingest import add_sentences

        return add_sentences(self._existing(), sentences, self._budget, self._progress, sign=-1, scrub=scrub)

    def remove(
        self, sources: Sources, *, field: str | None = None, exclude: PathOrPaths = (), scrub: bool = True
    ) -> Change:
        """Subtract files or tables that were ingested or imported, read again as they were then."""
        from ngramdb.changes.remove import remove

        paths, tables = paths_and_tables(sources)
        with self._writing() as session:
            return remove(session, paths, listed(exclude), field, scrub, tables)

    def merge(self, others: PathOrPaths, *, again: bool = False) -> Change:
        """Add the counts and sources of other stores."""
        from ngramdb.changes.merge import merge

        paths = listed(others)
        with self._writing() as session:
            return merge(session, paths, again)

    def import_counts(
        self,
        files: PathOrPaths,
        *,
        format: str | None = None,
        encoding: str = "utf-8",
        exclude: PathOrPaths = (),
        again: bool = False,
        skip_bad_words: bool = False,
    ) -> Change:
        """Add files of counts. A new store takes a Parquet export's settings, or else their order and `whitespace`."""
        from ngramdb.changes.imports import import_counts

        paths = listed(files)
        with self._writing() as session:
            return import_counts(session, paths, listed(exclude), format, encoding, again, skip_bad_words)

    def prune(self, min_count: int) -> Change:
        """Drop the n-grams of two or more words whose counts are below `min_count`, and shrink the file."""
        from ngramdb.changes.prune import prune

        self._existing()
        with self._writing() as session:
            return prune(session, min_count)

    def check(self, *, repair: bool = False) -> list[str]:
        """What is wrong with the store, if anything. `repair` first rebuilds all that is derived from the counts."""
        from ngramdb.changes.check import check

        return check(self._existing(), self._budget, self._progress, repair)

    # Counts

    def count(self, ngram: Sentence) -> int:
        return query.count(self._existing(), ngram)

    def probability(
        self,
        word: Sentence,
        given: Sentence = "",
        *,
        smoothing: str = "mle",
        order: int | None = None,
        k: float = 1,
        weights: Sequence[float] = (),
    ) -> float | None:
        """P(word | given). Under MLE it is None where the context was never seen."""
        if model := self._smoothed(smoothing, order, k, weights):
            return model.probability(word, given)
        return query.probability(self._existing(), word, given, order).probability

    def _smoothed(self, smoothing: str, order: int | None, k: float, weights: Sequence[float]) -> LiveModel | None:
        """None for plain MLE, which is a ratio in SQL. MLE with options that it has no use for is a model's error."""
        if smoothing == "mle" and k == 1 and not len(weights):
            return None
        if (key := (smoothing, order, k, *weights)) not in self._models:
            self._models[key] = self.model(smoothing, order=order, k=k, weights=weights)
        return self._models[key]

    def query(
        self,
        words: Sentence,
        *,
        smoothing: str = "mle",
        order: int | None = None,
        k: float = 1,
        weights: Sequence[float] = (),
    ) -> Answer:
        """The probability of the last word given those before it, with the counts behind it."""
        word, given = self._existing().tokenizer.last_word_apart(words)
        answer = query.probability(self._existing(), word, given, order)
        model = self._smoothed(smoothing, order, k, weights)
        return answer._replace(probability=model.probability(word, given)) if model else answer

    def queries(
        self,
        phrases: Iterable[Sentence],
        *,
        smoothing: str = "mle",
        order: int | None = None,
        k: float = 1,
        weights: Sequence[float] = (),
    ) -> Iterator[Answer]:
        """The answer of `query` for each phrase, in order. A blank one has no word, and no probability."""
        answers = query.queries(self._existing(), [phrases] if isinstance(phrases, str) else phrases, order)
        if not (model := self._smoothed(smoothing, order, k, weights)):
            return answers
        ask = model.probability
        return (
            each._replace(probability=ask(each.word.split(" "), WORD.findall(each.context))) if each.word else each
            for each in answers
        )

    def followers(
        self,
        context: Sentence,
        k: int = 20,
        *,
        order: int | None = None,
        words_only: bool = False,
        stopwords: Stopwords = None,
        where: Where = None,
    ) -> Followers:
        """The commonest words after a context, with their counts and MLE probabilities."""
        at_least(1, k=k)
        scope = self._scope(where, words_only, stopwords)
        return query.followers(scope.counts(order), context, k, order, scope.wanted)

    def top(
        self,
        k: int | None = 20,
        *,
        order: int | None = None,
        context: Sentence | None = None,
        words_only: bool = False,
        stopwords: Stopwords = None,
        where: Where = None,
        min_count: int = 1,
        min_documents: int | None = None,
    ) -> Rows[Ngram]:
        """The commonest n-grams of an order, by default the highest, or the commonest words after a context."""
        scope = self._scope(where, words_only, stopwords)
        ask = partial(query.top, scope.counts(order), order, context, scope.wanted)
        return scope.listed(ask, k, min_count, min_documents)

    def _scope(self, where: Where, words_only: bool, stopwords: Stopwords) -> Scope:
        store, is_filtered = self._existing(), words_only or stopwords is not None
        wanted = WordFilter.of(store.tokenizer, words_only, stopwords) if is_filtered else EVERYTHING
        return Scope(store, Selection.of(store, where), wanted, self._budget)

    def stats(self) -> dict[str, Any]:
        return query.stats(self._existing())

    def sources(self) -> list[Source]:
        from ngramdb.store.read.sources import read_sources

        with self._existing().snapshot() as connection:
            return read_sources(connection)

    def sql(self, statement: str, parameters: Parameters = ()) -> Result:
        """Run one statement that only reads."""
        from ngramdb.search import adhoc

        return adhoc.run(self._existing(), statement, parameters)

    # Models and exports

    def model(
        self, smoothing: str | None = None, *, order: int | None = None, k: float = 1, weights: Sequence[float] = ()
    ) -> LiveModel:
        """A model that follows the store. By default it is kneser-ney, or witten-bell while the counts are cut off.

        The others are interpolated (by `weights`), add-k (of `k`), laplace, stupid-backoff and mle.
        """
        from ngramdb.models.live.model import LiveModel
        from ngramdb.models.smoothing import Options

        return LiveModel(self._existing(), smoothing, order, Options(k, tuple(weights)))

    def export(
        self,
        file: AnyPath,
        *,
        format: str | None = None,
        order: int | None = None,
        min_order: int = 1,
        min_count: int = 1,
        smoothing: str | None = None,
        prune: Sequence[int] = (),
        vocab: AnyPath | None = None,
        max_ngrams: int | None = None,
    ) -> None:
        """Write the counts (.counts, .csv, .parquet) or a model (.arpa), up to `order`."""
        from ngramdb.exchange import export

        format = export.format_for(self._existing(), file, format)
        if format == "arpa":
            from ngramdb.exchange.model_files import Cuts, export_arpa

            export.refuse_unused("an ARPA model", min_count=min_count != 1, min_order=min_order != 1)
            export_arpa(self.model(smoothing, order=order), file, Cuts(vocab, prune, max_ngrams), self._budget)
        else:
            options = {"smoothing": smoothing, "prune": prune or None, "vocab": vocab, "max_ngrams": max_ngrams}
            export.refuse_unused("counts", **{name: value is not None for name, value in options.items()})
            export.export_counts(self._store, file, format, min_order, order, min_count)

    def freeze(
        self,
        file: AnyPath,
        *,
        smoothing: str | None = None,
        order: int | None = None,
        prune: Sequence[int] = (),
        vocab: AnyPath | None = None,
        max_ngrams: int | None = None,
        bits: int = 32,
    ) -> None:
        """Write a read-only model for fast scoring, which `load` reads. With 8 `bits` it is quantized."""
        from ngramdb.exchange.model_files import Cuts, freeze

        freeze(self.model(smoothing, order=order), file, Cuts(vocab, prune, max_ngrams), bits, self._budget)

    # Applications. Those that take many sentences stream them, and take a bare string as one.

    def correct(
        self, sentences: Iterable[Sentence], *, caution: float = 0, smoothing: str | None = None
    ) -> Iterator[Correction]:
        """Correct spelling in context. Each unit of `caution` asks for ten times the evidence for a change."""
        from ngramdb.tasks.correct.corrector import Corrector

        model = self.model(smoothing)
        return self._store.cache().get((Corrector, smoothing), partial(Corrector, model)).correct(sentences, caution)

    def rerank(
        self,
        candidates: Iterable[Sentence | Candidate],
        *,
        weight: float = 1,
        class_weight: float = 0.5,
        length_power: float = 1,
        smoothing: str | None = None,
    ) -> Iterator[Ranked]:
        """Order candidates, best first. Each is a sentence, (sentence, outside score) or (sentence, score, group)."""
        from ngramdb.tasks.rerank.ranking import rerank

        return rerank(self.model(smoothing), candidates, weight, class_weight, length_power)

    def decode(
        self, lattices: Iterable[str | Iterable[Alternatives]], *, smoothing: str | None = None, pinyin: bool = False
    ) -> Iterator[Decoding]:
        """The best path through each of `"I {sea|see:2} you"` or `["I", {"sea": 1, "see": 2}, "you"]`.

        With `pinyin`, each is a string such as `"ni hao"`, and becomes Chinese characters.
        """
        from ngramdb.tasks.decode.decoding import decode

        return decode(self.model(smoothing), lattices, "the text", pinyin)

    def tag(self, sentences: Iterable[Sentence]) -> Iterator[Tagging]:
        """Tag each word. The store must hold `word/TAG` text, under the whitespace tokenizer."""
        from ngramdb.tasks.tag.tagger import Tagger

        return self._existing().cache().get(Tagger, partial(Tagger, self._store)).tag(sentences)

    def similar(self, word: str, k: int = 10) -> list[Neighbour]:
        """The words used most like this one. An unknown word gives just itself, with a score of None."""
        from ngramdb.tasks.similar import neighbours

        return neighbours(self._existing(), word, k)

    def similarities(self, pairs: Iterable[tuple[str, str]], *, window: int | None = None) -> Iterator[Similarity]:
        """How alike each pair's contexts are, from 0 to 1. Pass all the pairs at once: a call reads a whole order."""
        from ngramdb.tasks.similar import similarities

        return similarities(self._existing(), pairs, window)

    def suggest(self, text: str, k: int = 5, *, prose: bool = False) -> Suggestions:
        """For text that is being typed: completions of its last word or, where that is finished, next words."""
        from ngramdb.tasks.suggest import suggest

        at_least(1, k=k)
        return suggest(self._existing(), text, k, prose)

    def surprise(self, text: str, *, prose: bool = False) -> Surprise:
        """How surprising each token is, in bits. A sentence is a line, or with `prose` is found by its punctuation."""
        from ngramdb.tasks.suggest import surprise

        return surprise(self._existing(), text, prose)

    # Exploring. With `k=None`, a list has all its rows, and comes as an iterator.

    def search(
        self,
        pattern: str,
        k: int | None = 20,
        *,
        words_only: bool = False,
        stopwords: Stopwords = None,
        where: Where = None,
        ignore_case: bool = False,
        regex: bool = False,
        min_count: int = 1,
        min_documents: int | None = None,
    ) -> Rows[Match]:
        r"""The commonest n-grams that match. `*` is any word or any part of one, and `\*` is a star."""
        from ngramdb.search.patterns import search, searchable

        scope = self._scope(where, words_only, stopwords)
        parsed = searchable(scope.store, pattern, ignore_case, regex)
        ask = partial(search, scope.counts(len(parsed.slots)), parsed, scope.wanted)
        return scope.listed(ask, k, min_count, min_documents, ignore_case)

    def count_matches(
        self,
        pattern: str,
        *,
        words_only: bool = False,
        stopwords: Stopwords = None,
        where: Where = None,
        ignore_case: bool = False,
        regex: bool = False,
    ) -> int:
        """How many different n-grams match."""
        from ngramdb.search.patterns import count_matches, searchable

        scope = self._scope(where, words_only, stopwords)
        parsed = searchable(scope.store, pattern, ignore_case, regex)
        return count_matches(scope.counts(len(parsed.slots)), parsed, scope.wanted)

    def interpret(self, pattern: str) -> Interpretation:
        """The nearest pattern that the store could match, and a note of what was changed."""
        from ngramdb.search.hints import interpret

        return interpret(self._existing(), pattern)

    def collocations(
        self,
        word: str | None = None,
        *,
        measure: str = "log-likelihood",
        min_count: int | None = None,
        k: int | None = 20,
        window: int | None = None,
        words_only: bool = False,
        stopwords: Stopwords = None,
        where: Where = None,
    ) -> Rows[Collocation]:
        """The most strongly associated bigrams, or those that hold `word`, or with `window` the words near it.

        `min_count` is by default 5 for pmi and logdice, which favour rare pairs, and 1 for log-likelihood and t-score.
        """
        from ngramdb.search.collocations import collocates, collocations

        scope, k = self._scope(where, words_only, stopwords), limit(k)
        if window is not None:
            return collocates(scope, word, window, measure, min_count)[:k]
        rows = collocations(scope, word, measure, min_count, k)
        return list(rows) if k else rows

    def compare(
        self,
        other: AnyPath | Database | None = None,
        *,
        order: int = 1,
        min_count: int = 1,
        k: int | None = 20,
        words_only: bool = False,
        stopwords: Stopwords = None,
        where: Where = None,
        min_documents: int | None = None,
    ) -> Rows[Keyword]:
        """The k n-grams most typical of this store, then the k most typical of the other, whose scores are negative.

        With `where` in place of `other`, the two are those documents and all the rest.
        """
        from ngramdb.search.keywords import Limits, compare

        limits = Limits(order, limit(k), limit(min_count, "min_count"), limit(min_documents, "min_documents"))
        path = other._existing().path if isinstance(other, Database) else other
        rows = compare(self._scope(where, words_only, stopwords), path, limits)
        return list(rows) if k else rows

    def concordance(
        self,
        phrase: str,
        k: int | None = 20,
        *,
        sort: str | None = None,
        width: int = 40,
        words_only: bool = False,
        stopwords: Stopwords = None,
        where: Where = None,
        ignore_case: bool = False,
        regex: bool = False,
    ) -> Rows[Line]:
        """Occurrences in the kept text, with `width` characters on each side. `sort` is "left" or "right"."""
        from ngramdb.kept.concordance import concordance
        from ngramdb.kept.occurrences import parse_phrase

        scope = self._scope(where, words_only, stopwords)
        pattern = parse_phrase(phrase, self.tokenizer, ignore_case, regex)
        return concordance(self._store, pattern, scope.wanted, scope.selection, limit(k), sort, width)

    def trend(
        self,
        phrases: str | Iterable[str],
        by: str,
        *,
        words_only: bool = False,
        stopwords: Stopwords = None,
        where: Where = None,
        ignore_case: bool = False,
        regex: bool = False,
    ) -> list[Point]:
        """Each phrase's frequency for each value of a kept field, or of "file" or "folder"."""
        from ngramdb.kept.occurrences import parse_phrase
        from ngramdb.kept.trend import trend

        scope = self._scope(where, words_only, stopwords)
        patterns = {phrase: parse_phrase(phrase, self.tokenizer, ignore_case, regex) for phrase in listed(phrases)}
        return trend(self._store, patterns, by, scope.wanted, scope.selection)

    def kept_fields(self) -> list[str]:
        """The fields that are kept with any of the store's documents."""
        from ngramdb.store.read.sources import kept_fields

        with self._existing().snapshot() as connection:
            return kept_fields(connection) if self.settings.keep_text else []

    def zipf(
        self,
        order: int | None = None,
        *,
        markers: bool = True,
        words_only: bool = False,
        stopwords: Stopwords = None,
        where: Where = None,
    ) -> list[tuple[int, int]]:
        """An order's rank-frequency curve, as (rank, count) at both ends of each run of equal counts."""
        from ngramdb.search.zipf import zipf_curve

        scope = self._scope(where, words_only, stopwords)
        n = query.order_or_default(scope.store, order)
        return zipf_curve(scope.counts(n), n, markers, scope.wanted)

    def plot(
        self,
        file: AnyPath,
        phrases: str | Iterable[str] = (),
        *,
        kind: str | None = None,
        order: int | None = None,
        context: Sentence | None = None,
        k: int = 20,
        by: str | None = None,
        words_only: bool = False,
        stopwords: Stopwords = None,
        where: Where = None,
    ) -> None:
        """Draw a chart as .png or .svg: `zipf`, `top`, `next` (the default with a context) or `trend`."""
        require("matplotlib", "plot")
        from ngramdb.charts import plot

        plot(self._scope(where, words_only, stopwords), file, kind, order, context, k, listed(phrases), by)

    def serve(
        self, *, host: str = "127.0.0.1", port: int = 8000, allow_hosts: Sequence[str] = (), time_limit: float = 30
    ) -> None:
        """Serve the read-only page and its JSON API until interrupted. Port 0 takes any that is free."""
        for module in ("fastapi", "uvicorn"):
            require(module, "serve")
        from ngramdb.web.server import serve

        with Database(Store(self._existing().name, time_limit=time_limit), self._budget) as time_limited:
            serve(time_limited, host, port, allow_hosts, time_limit)
