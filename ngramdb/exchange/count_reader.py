"""Files of counts become batches of n-grams, padded as a store pads them.

An *opening* is an n-gram that starts with <s>. A store pads a sentence with `order - 1` of them, so it has both `<s> a`
and `<s> <s> a`. Most formats of counts have only the first, and the reader adds the longer ones.
"""

import pickle
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ngramdb.counting.segments import CountedNgrams
from ngramdb.counting.vocabulary import only_used
from ngramdb.exchange.count_parsers import Parsed, Place, parsers
from ngramdb.exchange.exported_settings import check_fit, exported_bound, exported_settings
from ngramdb.reading.files import File
from ngramdb.settings import END, MAX_COUNT, MAX_ORDER, MAX_TOKEN, START, UNKNOWN, Settings
from ngramdb.store.write.upsert import too_large
from ngramdb.support.arrays import Ints, Mask, Strings, as_mask, distinct, exact_sum, join, strings, text_bytes
from ngramdb.support.temporary import TemporaryFile
from ngramdb.support.threads import parallel_map
from ngramdb.tokens.markers import SEPARATOR
from ngramdb.tokens.tokenizers import Tokenizer

_PADDED_FORMATS = ("csv", "parquet")  # these are padded as a store is; the others have one <s> at most
# Other spellings of the markers, by format.
_MARKERS = {
    "web1t": {"<S>": START, "</S>": END, "<UNK>": UNKNOWN},
    "google-books": {"_START_": START, "_END_": END},
}
# Google Books counts each n-gram again with parts of speech, as in `tea_NOUN` and `_NOUN_`, and with dependencies.
_TAGGED = r"_(NOUN|PROPN|VERB|ADJ|ADV|PRON|DET|ADP|NUM|CONJ|PRT|ROOT|X|\.)_?$|.=>."


class CountReader:
    def __init__(self, tokenizer: Tokenizer, order: int | None, temp_dir: Path, skip_bad_words: bool = True) -> None:
        """`order` is that of the store. If it is None, the longest n-gram that is read sets it.

        A row with a *bad word*, one that cannot be a token, is either skipped or an error. No such row is ever
        counted, so skipping them reads any file as it was imported, and `remove` needs no record of the choice.
        """
        self._skip_bad_words = skip_bad_words
        self.skipped_rows = 0
        self.tagged_rows: Counter[str] = Counter()  # of Google Books, by the path of their file
        self._exported_orders: list[int] = []
        self._bounds: list[int | None] = []  # for each file, the most by which its counts are too low
        self._tokenizer, self._limit, self._temp_dir = tokenizer, order, temp_dir
        self._totals: Counter[int] = Counter()  # the sum of the counts so far, by order

    @property
    def order(self) -> int:
        """If no order was given, this is final only when `read` has finished."""
        return self._limit or max([*self._totals, *self._exported_orders], default=Settings().order)

    @property
    def max_undercount(self) -> int | None:
        """What the files that were looked at say of themselves, unless any is silent or lacks an order."""
        if None in self._bounds or set(self._exported_orders) != {self.order}:
            return None
        return sum(filter(None, self._bounds))

    def look_at(self, file: File, format: str, given: Container[str]) -> None:
        """Check the file's settings and its first batch, so that a wrong file is refused before any long work.

        `given` has the names of the settings that the user has chosen.
        """
        if settings := exported_settings(file, format):
            check_fit(file, settings, self._tokenizer.settings, given)
            self._exported_orders.append(settings.order)
        # Where the case is folded, any number of rows that were cut off may belong to one n-gram.
        keeps_case = settings and settings.lowercase == self._tokenizer.settings.lowercase
        self._bounds.append(exported_bound(file) if keeps_case else None)
        for parse in islice(parsers(file, format), 1):
            self._ngrams((format, parse))

    def read(self, files: Iterable[tuple[File, str]]) -> Iterator[CountedNgrams]:
        """Files, each with its format, become unsorted batches: first their own rows, then the padded openings."""
        # The openings wait on disk, since the order to pad them to may be known only after the last file.
        saved_openings, saved_batches = TemporaryFile(self._temp_dir), 0
        work = ((format, parse) for file, format in files for parse in parsers(file, format))
        for file, format, batches, skipped_rows, tagged_rows in parallel_map(self._ngrams, work):
            self.skipped_rows += skipped_rows
            self.tagged_rows += Counter({file.path: tagged_rows})
            for batch in batches:
                if file.digest:  # counts have no text, so their sum stands for it
                    file.digest.value += exact_sum(batch.counts)
                yield self._tallied(batch)
                if format not in _PADDED_FORMATS and len((openings := _openings(batch)).keys):
                    saved_openings.write(pickle.dumps(openings))
                    saved_batches += 1
        saved = saved_openings.from_start()
        for _ in range(saved_batches):
            yield from map(self._tallied, _padded_further(pickle.load(saved), self.order))

    def _tallied(self, batch: CountedNgrams) -> CountedNgrams:
        """Add the batch to its order's total, which must fit in a store, and return it."""
        n = batch.keys.shape[1]
        self._totals[n] += exact_sum(batch.counts)
        if self._totals[n] > MAX_COUNT:
            raise too_large("the files")
        return batch

    def _ngrams(self, work: tuple[str, Callable[[], Parsed]]) -> tuple[File, str, list[CountedNgrams], int, int]:
        """Parse and check some rows. Return their file, format and batches, and how many had bad words, or tags.

        There is a batch for each length of n-gram, shortest first. Within one the rows keep the file's order.
        A row that ends in <s>, or whose count is 0, is dropped:

            row         goes to
            <s>   9     nowhere, since <s> is only ever context
            a b   2     the batch of bigrams, as the key [id of a, id of b]
            a     5     the batch of unigrams
        """
        format, parse = work
        place, tokens, ends, lengths, counts = parse()
        self._refuse_long_ngrams(place, lengths)
        words, ids = distinct(tokens)
        is_tagged = as_mask(pc.match_substring_regex(words, _TAGGED)) if format == "google-books" else None
        words = self._normalized(words, _MARKERS.get(format, {}))
        is_bad = _are_bad(words)
        is_start, is_end = (as_mask(pc.equal(words, marker)) for marker in (START, END))  # by word id
        batches, skipped_rows, tagged_rows = [], 0, 0
        for n in np.flatnonzero(np.bincount(lengths)):  # each length that occurs
            rows = np.flatnonzero(lengths == n)
            # Shape (rows, n): the n tokens before each end.
            token_positions = ends[rows, None] + np.arange(-n, 0, dtype=np.int64)
            keys = ids[token_positions]
            if is_tagged is not None:
                has_tag = is_tagged[keys].any(axis=1)
                rows, keys, tagged_rows = rows[~has_tag], keys[~has_tag], tagged_rows + int(has_tag.sum())
            if is_bad.any():
                if not self._skip_bad_words:
                    _refuse_bad_words(Place(place.file, place.lines[rows]), is_bad[keys], keys, words)
                is_skipped = is_bad[keys].any(axis=1)
                rows, keys = rows[~is_skipped], keys[~is_skipped]
                skipped_rows += int(is_skipped.sum())
            starts = is_start[keys]
            place_of_rows, last_words = Place(place.file, place.lines[rows]), words.take(keys[:, -1])
            _refuse_misplaced_markers(place_of_rows, starts, is_end[keys], format in _PADDED_FORMATS, last_words)
            kept = np.flatnonzero(~starts[:, -1] & (counts[rows] > 0))
            if len(kept):
                batches.append(CountedNgrams(words, keys.take(kept, axis=0), counts[rows[kept]]))
        if len(batches) > 1 or skipped_rows or tagged_rows:
            batches = [_without_unused_words(batch) for batch in batches]
        return place.file, format, batches, skipped_rows, tagged_rows

    def _refuse_long_ngrams(self, place: Place, lengths: Ints) -> None:
        limit = self._limit or MAX_ORDER
        way_out = "Import it into a store of a higher order" if limit < MAX_ORDER else "Check the file's format"
        cause = f"an n-gram of {{}} words is over the order of {limit}. {way_out}"
        place.refuse(lengths > limit, cause, pa.array(lengths))

    def _normalized(self, words: Strings, markers: dict[str, str]) -> Strings:
        """The words with the store's case and markers.

        They are handled as one string, with a space after each, since a loop over them would be slow.
        """
        text = str(text_bytes(join(words, " ")), "utf-8")
        for theirs, ours in markers.items():
            text = f" {text}".replace(f" {theirs} ", f" {ours} ")[1:]
        return pc.split_pattern(strings([self._tokenizer.normalize(text)]), " ").values[:-1]


def _are_bad(words: Strings) -> Mask:
    """Which words cannot be tokens."""
    lengths = pc.utf8_length(words).to_numpy()
    bad = (lengths == 0) | (lengths > MAX_TOKEN)
    if SEPARATOR.search(str(text_bytes(words), "utf-8")):  # one search of them all spares most batches the loop
        bad |= np.array([bool(SEPARATOR.search(word)) for word in words.to_pylist()], bool)
    return bad


def _refuse_bad_words(place: Place, bad: Mask, keys: Ints, words: Strings) -> None:
    """`bad` and `keys` have shape (rows, n). `bad` is true at each word that cannot be a token."""
    first_bad_words = words.take(keys[np.arange(len(keys), dtype=np.int64), bad.argmax(axis=1)])
    cause = f"the word {{}} holds white space or a control character, is empty, or is over {MAX_TOKEN:,} characters"
    way_out = "Correct it, or give --skip-bad-words to import the rest"
    place.refuse(bad.any(axis=1), f"{cause}. {way_out}", first_bad_words)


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
    words, new_ids = only_used(batch.words, [batch.keys])
    return CountedNgrams(words, new_ids[batch.keys], batch.counts)
