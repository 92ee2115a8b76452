"""Files of counts become batches of n-grams, padded as a store pads them.

An *opening* is an n-gram that starts with <s>. A store pads a sentence with `order - 1` of them, so it has both `<s> a`
and `<s> <s> a`. Most formats of counts have only the first, and the reader adds the longer ones.
"""

import pickle
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ngramdb.arrays import Ints, Mask, Strings, as_mask, distinct, exact_sum, join, strings, text_bytes
from ngramdb.counting.counter import CountedNgrams
from ngramdb.counting.spill import SpillFile
from ngramdb.errors import UsageError
from ngramdb.exchange.count_parsers import Parsed, Place, parsers
from ngramdb.settings import END, MAX_COUNT, MAX_ORDER, START, UNKNOWN, Settings
from ngramdb.store.write.upsert import too_large
from ngramdb.text.files import File, format_suffix
from ngramdb.text.markers import SEPARATOR
from ngramdb.text.tokenizers import MAX_TOKEN, Tokenizer
from ngramdb.threads import parallel_map

FORMATS = ("counts", "csv", "parquet", "web1t", "google-books")
_PADDED_FORMATS = ("csv", "parquet")  # these are padded as a store is; the others have one <s> at most
# Other spellings of the markers, by format.
_MARKERS = {
    "web1t": {"<S>": START, "</S>": END, "<UNK>": UNKNOWN},
    "google-books": {"_START_": START, "_END_": END},
}
_WEB1T_NAME = re.compile(r"(\dgm-\d{4,5}|vocab|vocab_cs)(\.\w+)?")
_GOOGLE_BOOKS_LINE = re.compile(
    r"""
    [^\t]+                          # the n-gram
    ( \t\d{1,4} (\t\d+){2,3}        # a year and its figures, as in the editions of 2009 and 2012
    | (\t\d{1,4},\d+,\d+)+          # year,count,volumes for each year, as in that of 2020
    ) \s*
    """,
    re.VERBOSE,
)


def counts_format(file: File, format: str | None) -> str:
    """The format that was asked for, or that the file's name or first line shows."""
    if format is not None:
        if format not in FORMATS:
            raise UsageError(f"there is no format {format!r} to import. Choose from {', '.join(FORMATS)}")
        return format
    suffix = format_suffix(file.name)[1:]
    if suffix == "parquet":
        return suffix
    # Google's files come with many suffixes, .csv among them, so the first line decides. Only its tabs and digits
    # matter here, so it is read as Latin-1, which accepts any bytes.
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
        """`order` is that of the store. If it is None, the longest n-gram that is read sets it."""
        self._tokenizer, self._limit, self._temp_dir = tokenizer, order, temp_dir
        self._totals: Counter[int] = Counter()  # the sum of the counts so far, by order

    @property
    def order(self) -> int:
        """If no order was given, this is final only when `read` has finished."""
        return self._limit or max(self._totals, default=Settings().order)

    def look_at(self, file: File, format: str) -> None:
        """Parse and check the first batch only, so that a wrong file is refused before any long work."""
        for parse in islice(parsers(file, format), 1):
            self._ngrams((format, parse))

    def read(self, files: Iterable[tuple[File, str]]) -> Iterator[CountedNgrams]:
        """Files, each with its format, become unsorted batches: first their own rows, then the padded openings."""
        # The openings wait on disk, since the order to pad them to may be known only after the last file.
        saved_openings, saved_batches = SpillFile(self._temp_dir), 0
        work = ((format, parse) for file, format in files for parse in parsers(file, format))
        for format, batches in parallel_map(self._ngrams, work):
            for batch in batches:
                yield self._tallied(batch)
                if format not in _PADDED_FORMATS and len((openings := _openings(batch)).keys):
                    saved_openings.append(pickle.dumps(openings))
                    saved_batches += 1
        saved_openings.file.seek(0)
        for _ in range(saved_batches):
            yield from map(self._tallied, _padded_further(pickle.load(saved_openings.file), self.order))

    def _tallied(self, batch: CountedNgrams) -> CountedNgrams:
        """Add the batch to its order's total, which must fit in a store, and return it."""
        n = batch.keys.shape[1]
        self._totals[n] += exact_sum(batch.counts)
        if self._totals[n] > MAX_COUNT:
            raise too_large("the files")
        return batch

    def _ngrams(self, work: tuple[str, Callable[[], Parsed]]) -> tuple[str, list[CountedNgrams]]:
        """Parse and check some rows. Return their format, and a batch for each length of n-gram, shortest first.

        Within a batch the rows keep the file's order. A row that ends in <s>, or whose count is 0, is dropped:

            row         goes to
            <s>   9     nowhere, since <s> is only ever context
            a b   2     the batch of bigrams, as the key [id of a, id of b]
            a     5     the batch of unigrams
        """
        format, parse = work
        place, tokens, ends, lengths, counts = parse()
        self._refuse_long_ngrams(place, lengths)
        words, ids = distinct(tokens)
        words, is_unfit = self._normalized(words, _MARKERS.get(format, {}))
        is_start, is_end = (as_mask(pc.equal(words, marker)) for marker in (START, END))  # by word id
        batches = []
        for n in np.flatnonzero(np.bincount(lengths)):  # each length that occurs
            rows = np.flatnonzero(lengths == n)
            token_positions = ends[rows, None] + np.arange(-n, 0)  # shape (rows, n): the n tokens before each end
            keys = ids[token_positions]
            starts = is_start[keys]
            place_of_rows, last_words = Place(place.file, place.lines[rows]), words.take(keys[:, -1])
            if is_unfit.any():
                _refuse_unfit_words(place_of_rows, is_unfit[keys], last_words)
            _refuse_misplaced_markers(place_of_rows, starts, is_end[keys], format in _PADDED_FORMATS, last_words)
            kept = np.flatnonzero(~starts[:, -1] & (counts[rows] > 0))
            if len(kept):
                batches.append(CountedNgrams(words, keys.take(kept, axis=0), counts[rows[kept]]))
        return format, [_without_unused_words(batch) for batch in batches] if len(batches) > 1 else batches

    def _refuse_long_ngrams(self, place: Place, lengths: Ints) -> None:
        limit = self._limit or MAX_ORDER
        way_out = "Import it into a store of a higher order" if limit < MAX_ORDER else "Check the file's format"
        cause = f"an n-gram of {{}} words is over the order of {limit}. {way_out}"
        place.refuse(lengths > limit, cause, pa.array(lengths))

    def _normalized(self, words: Strings, markers: dict[str, str]) -> tuple[Strings, Mask]:
        """The words with the store's case and markers, and which of them are unfit to be tokens.

        They are handled as one string, with a space after each, since a loop over them would be slow.
        """
        text = str(text_bytes(join(words, " ")), "utf-8")
        lengths = pc.utf8_length(words).to_numpy()
        unfit = (lengths == 0) | (lengths > MAX_TOKEN)
        if SEPARATOR.search(text.replace(" ", "")):
            unfit |= np.array([bool(SEPARATOR.search(word)) for word in words.to_pylist()])
            return words, unfit
        for theirs, ours in markers.items():
            text = f" {text}".replace(f" {theirs} ", f" {ours} ")[1:]
        return pc.split_pattern(strings([self._tokenizer.normalize(text)]), " ").values[:-1], unfit


def _refuse_unfit_words(place: Place, unfit: Mask, last_words: Strings) -> None:
    """`unfit` has shape (rows, n), and is true at each word that cannot be a token."""
    cause = f"the n-gram that ends in {{}} has a word that is empty, is over {MAX_TOKEN:,} characters"
    place.refuse(unfit.any(axis=1), f"{cause}, or holds white space or a control character", last_words)


def _refuse_misplaced_markers(place: Place, starts: Mask, ends: Mask, padded: bool, last_words: Strings) -> None:
    """`starts` and `ends` have shape (rows, n), and are true at each <s> and each </s>.

    </s> may only come last. <s> may only come first or, in a padded format, straight after another <s>.
    """
    late_start = starts[:, 1:] & ~starts[:, :-1] if padded else starts[:, 1:]
    misplaced = late_start | ends[:, :-1]
    if misplaced.any():  # far quicker than testing row by row
        cause = "the n-gram that ends in {} has <s> or </s> inside it. No n-gram may cross a sentence's edge"
        place.refuse(misplaced.any(axis=1), cause, last_words)


def _openings(batch: CountedNgrams) -> CountedNgrams:
    is_start = as_mask(pc.equal(batch.words, START))
    rows = np.flatnonzero(is_start[batch.keys[:, 0]])
    return _without_unused_words(CountedNgrams(batch.words, batch.keys[rows], batch.counts[rows]))


def _padded_further(openings: CountedNgrams, order: int) -> Iterator[CountedNgrams]:
    """The openings with one more <s> in front, then with two more, and so on until they are `order` long."""
    words, keys, counts = openings
    while keys.shape[1] < order:
        keys = np.hstack([keys[:, :1], keys])
        yield CountedNgrams(words, keys, counts)


def _without_unused_words(batch: CountedNgrams) -> CountedNgrams:
    used = np.zeros(len(batch.words), bool)
    used[batch.keys] = True
    new_ids = np.cumsum(used, dtype=np.int32) - 1  # by old id
    return CountedNgrams(batch.words.filter(used), new_ids[batch.keys], batch.counts)
