"""Files of counts become batches of n-grams, padded as a store pads them."""

import pickle
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ngramdb.arrays import Mask, Strings, as_mask, distinct, exact_sum, join, strings, text_bytes
from ngramdb.counting.counter import CountedNgrams
from ngramdb.errors import UsageError
from ngramdb.exchange.count_parsers import Parsed, Place, parsers
from ngramdb.settings import END, MAX_COUNT, MAX_ORDER, START, UNKNOWN, Settings
from ngramdb.store.upsert import too_large
from ngramdb.text.files import File, format_suffix
from ngramdb.text.markers import SEPARATOR
from ngramdb.text.tokenizers import MAX_TOKEN, Tokenizer
from ngramdb.threads import parallel_map

FORMATS = ("counts", "csv", "parquet", "web1t", "google-books")
_PADDED_FORMATS = ("csv", "parquet")  # the others have one <s> at most
_MARKERS = {
    "web1t": {"<S>": START, "</S>": END, "<UNK>": UNKNOWN},
    "google-books": {"_START_": START, "_END_": END},
}
_WEB1T_NAME = re.compile(r"(\dgm-\d{4,5}|vocab|vocab_cs)(\.\w+)?")
_GOOGLE_BOOKS_LINE = re.compile(r"[^\t]+(\t\d{1,4}(\t\d+){2,3}|(\t\d{1,4},\d+,\d+)+)\s*")


def counts_format(file: File, format: str | None) -> str:
    """The format that was asked for, or that the file's name or first line shows."""
    if format is not None:
        if format not in FORMATS:
            raise UsageError(f"there is no format {format!r} to import. Choose from {', '.join(FORMATS)}")
        return format
    suffix = format_suffix(file.name)[1:]
    if suffix == "parquet":
        return suffix
    # Google's files come with many suffixes, .csv among them. Their n-grams are checked as they are read.
    first_line = next(filter(str.strip, replace(file, encoding="latin-1").lines()), "")
    if _GOOGLE_BOOKS_LINE.fullmatch(first_line):
        return "google-books"
    if _WEB1T_NAME.fullmatch(Path(file.name).name):
        return "web1t"
    if suffix not in ("counts", "csv"):
        raise file.error(f"its name does not tell its format. Give --format, one of {', '.join(FORMATS)}")
    return suffix


class CountReader:
    def __init__(self, tokenizer: Tokenizer, order: int | None, temp_dir: Path) -> None:
        """With no `order`, the longest n-gram sets it."""
        self._tokenizer, self._limit, self._temp_dir = tokenizer, order, temp_dir
        self._totals: Counter[int] = Counter()

    @property
    def order(self) -> int:
        return self._limit or max(self._totals, default=Settings().order)

    def look_at(self, file: File, format: str) -> None:
        for parse in islice(parsers(file, format), 1):
            self._ngrams((format, parse))

    def read(self, files: Iterable[tuple[File, str]]) -> Iterator[CountedNgrams]:
        # Rows that start a sentence stand again in each higher order, and the highest may not be known yet.
        with tempfile.TemporaryFile(dir=self._temp_dir) as openings:
            waiting = 0
            work = ((format, parse) for file, format in files for parse in parsers(file, format))
            for format, batches in parallel_map(self._ngrams, work):
                for batch in batches:
                    yield self._tallied(batch)
                    if format not in _PADDED_FORMATS and len((opening := _openings(batch)).keys):
                        pickle.dump(opening, openings)
                        waiting += 1
            openings.seek(0)
            for words, keys, counts in (pickle.load(openings) for _ in range(waiting)):
                for extra in range(1, self.order - keys.shape[1] + 1):
                    yield self._tallied(
                        CountedNgrams(words, np.hstack([keys[:, :1].repeat(extra, axis=1), keys]), counts)
                    )

    def _tallied(self, batch: CountedNgrams) -> CountedNgrams:
        n = batch.keys.shape[1]
        self._totals[n] += exact_sum(batch.counts)
        if self._totals[n] > MAX_COUNT:
            raise too_large("the files")
        return batch

    def _ngrams(self, work: tuple[str, Callable[[], Parsed]]) -> tuple[str, list[CountedNgrams]]:
        format, parse = work
        place, tokens, ends, lengths, counts = parse()
        limit = self._limit or MAX_ORDER
        way_out = "Import it into a store of a higher order" if limit < MAX_ORDER else "Check the file's format"
        place.refuse(
            lengths > limit, f"an n-gram of {{}} words is over the order of {limit}. {way_out}", pa.array(lengths)
        )
        words, ids = distinct(tokens)
        words, unfit = self._normalized(words, _MARKERS.get(format, {}))
        is_start, is_end = (as_mask(pc.equal(words, marker)) for marker in (START, END))
        batches = []
        for n in np.flatnonzero(np.bincount(lengths)):
            rows = np.flatnonzero(lengths == n)
            keys = ids[ends[rows, None] + np.arange(-n, 0)]
            here, starts = Place(place.file, place.lines[rows]), is_start[keys]
            last_words = words.take(keys[:, -1])
            if unfit.any():
                cause = f"the n-gram that ends in {{}} has a word that is empty, is over {MAX_TOKEN:,} characters"
                here.refuse(
                    unfit[keys].any(axis=1), f"{cause}, or holds white space or a control character", last_words
                )
            misplaced = (starts[:, 1:] & ~(starts[:, :-1] & (format in _PADDED_FORMATS))) | is_end[keys[:, :-1]]
            if misplaced.any():
                cause = "the n-gram that ends in {} has <s> or </s> inside it. No n-gram may cross a sentence's edge"
                here.refuse(misplaced.any(axis=1), cause, last_words)
            wanted = np.flatnonzero(~starts[:, -1] & (counts[rows] > 0))
            if len(wanted):
                batches.append(CountedNgrams(words, keys.take(wanted, axis=0), counts[rows[wanted]]))
        return format, [_compact(batch) for batch in batches] if len(batches) > 1 else batches

    def _normalized(self, words: Strings, markers: dict[str, str]) -> tuple[Strings, Mask]:
        """The words as the store would have them, and which of them cannot be tokens."""
        text = str(text_bytes(join(words, " ")), "utf-8")
        lengths = pc.utf8_length(words).to_numpy()
        unfit = (lengths == 0) | (lengths > MAX_TOKEN)
        if SEPARATOR.search(text.replace(" ", "")):
            unfit |= np.array([bool(SEPARATOR.search(word)) for word in words.to_pylist()])
            return words, unfit
        for theirs, ours in markers.items():
            text = f" {text}".replace(f" {theirs} ", f" {ours} ")[1:]
        return pc.split_pattern(strings([self._tokenizer.normalize(text)]), " ").values[:-1], unfit


def _openings(batch: CountedNgrams) -> CountedNgrams:
    rows = np.flatnonzero(as_mask(pc.equal(batch.words, START))[batch.keys[:, 0]])
    return _compact(CountedNgrams(batch.words, batch.keys[rows], batch.counts[rows]))


def _compact(batch: CountedNgrams) -> CountedNgrams:
    """Drop the words that the rows do not use."""
    used = np.zeros(len(batch.words), bool)
    used[batch.keys] = True
    return CountedNgrams(batch.words.filter(used), (np.cumsum(used, dtype=np.int32) - 1)[batch.keys], batch.counts)
