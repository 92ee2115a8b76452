"""Pair a command's files with the sources that a store has counted, by their content.

A file *continues* a source if it starts with all of the source's content. It may be just that content, or have grown.
Each source is continued by one file at most, so k equal files against j counted copies leave k - j to count.

Names only break ties. That is why any series of renaming, rotating, compressing and growing is followed.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from ngramdb.errors import InputError
from ngramdb.ledger.digests import Part, Survey, part_of, parts_of
from ngramdb.reading.compression import COMPRESSIONS
from ngramdb.reading.files import STDIN, File
from ngramdb.store.read.sources import Source

Fits = Callable[[Source, File], bool]
"""Whether a source is of the kind, and the field, that the command would read from the file."""


class Pair(NamedTuple):
    source: Source
    counted: Part  # the start of the file that the source stands for
    is_copy: bool = False  # the source's own file is still in its place, and is not among the command's files


class Recognition:
    files: list[Survey]
    """The files, apart from twins."""

    pairs: dict[Survey, Pair]
    """The files that continue a source."""

    earlier_versions: dict[Survey, Source]
    """Files that hold what a source held before it grew."""

    def __init__(self, surveys: Sequence[Survey], sources: Sequence[Source], fits: Fits) -> None:
        self._fits = fits
        self.files = _without_twins(surveys, {source.path for source in sources})
        self.at_path = {each.path: survey for survey in self.files for each in (survey, *survey.twins)}
        self.pairs, self.earlier_versions = {}, {}

        loose = [source for source in sources if not self._pair_in_place(source)]
        waiting = [survey for survey in self.files if survey not in self.pairs]
        self._equal: dict[str, dict[Survey, Part]] = defaultdict(dict)  # the waiting files, by their digest
        self._longer: dict[str, dict[Survey, Part]] = defaultdict(dict)  # and by the digests that they start with
        self._index(waiting, loose)
        # A file that continues two sources is taken to be the longer one. The shorter has more files to choose from.
        self.unpaired = [source for source in sorted(loose, key=lambda source: -source.bytes) if not self._pair(source)]
        self._find_twins_that_were_renamed()
        for source in self.unpaired:
            for digest in f"{source.earlier_digests} {source.twins}".split():
                if survey := self._first_free(source, self._equal[digest]):
                    self.earlier_versions[survey] = source

    def _pair_in_place(self, source: Source) -> bool:
        """The usual case: the file is where it was, as it was."""
        survey = self.at_path.get(source.path)
        if not survey or survey.whole.digest != source.digest or not self._is_free(source, survey):
            return False
        self.pairs[survey] = Pair(source, survey.whole)
        return True

    def _index(self, waiting: list[Survey], sources: list[Source]) -> None:
        sizes_by_head: dict[str, set[int]] = defaultdict(set)
        for source in sources if waiting else ():
            if _can_grow(source) and (source.head or not self._seems_in_place(source)):
                sizes_by_head[source.head].add(source.bytes)
        for survey in waiting:
            self._equal[survey.whole.digest][survey] = survey.whole
            # A source with no head is very short, or was counted by release 0.1.0. Any file could continue it.
            sizes = [size for head in ("", *survey.heads) for size in sizes_by_head[head] if size < survey.whole.size]
            for part in parts_of(survey.file, sizes) if sizes else ():
                self._longer[part.digest][survey] = part

    def _seems_in_place(self, source: Source) -> bool:
        """A quick look, which spares comparing every new file with every source that has no head."""
        with suppress(OSError):
            return source.path not in self.at_path and os.path.getsize(source.path) == source.bytes
        return False

    def _pair(self, source: Source) -> bool:
        equal, longer = self._equal[source.digest], self._longer[source.digest] if _can_grow(source) else {}
        in_place = self.at_path.get(source.path)
        if in_place in longer and self._is_free(source, in_place):
            self.pairs[in_place] = Pair(source, longer[in_place])
            return True
        # If the source had a compressed twin, an equal file may be that twin, while the source itself has grown.
        for choices in (longer, equal) if source.twins else (equal, longer):
            if not (survey := self._first_free(source, choices)):
                continue
            stayed = self._has_stayed(source)
            if choices is equal or not (stayed or source.bytes == 0):
                self.pairs[survey] = Pair(source, choices.pop(survey), is_copy=stayed and not in_place)
                return True
        return False

    def _has_stayed(self, source: Source) -> bool:
        """Whether the source's content is still at its path. A longer file elsewhere then only begins like it."""
        if survey := self.at_path.get(source.path):
            # If the file there was counted at that path too, then this source is a further counting of the same file.
            pair = self.pairs.get(survey)
            return bool(pair and pair.source.path == source.path) and survey.starts_with(source.bytes, source.digest)
        with suppress(InputError):
            file = File(source.path, source.path)
            return os.path.isfile(file.path) and part_of(file, source.bytes).digest == source.digest
        return False

    def _find_twins_that_were_renamed(self) -> None:
        """Equal files may swap sources, so what counts is how many twins of each content are still to be found."""
        missing = Counter(digest for pair in self.pairs.values() for digest in pair.source.twins.split())
        missing.subtract(digest for survey in self.files for digest in survey.compressed_twins())
        for survey, pair in self.pairs.items():
            for digest in pair.source.twins.split():
                twin = self._first_free(pair.source, self._equal[digest]) if missing[digest] > 0 else None
                if twin and (twin.is_compressed or survey.is_compressed):
                    survey.twins.append(twin)
                    self.files.remove(twin)
                    del self._equal[digest][twin]
                    missing[digest] -= 1

    def _first_free(self, source: Source, surveys: Iterable[Survey]) -> Survey | None:
        return next((survey for survey in surveys if self._is_free(source, survey)), None)

    def _is_free(self, source: Source, survey: Survey) -> bool:
        return survey not in self.pairs and survey not in self.earlier_versions and self._fits(source, survey.file)


def _can_grow(source: Source) -> bool:
    return source.kind == "text" and source.format != "parquet" and source.path != STDIN


def without_compression(path: str) -> str:
    return os.path.splitext(path)[0] if path.lower().endswith(COMPRESSIONS) else path


def _without_twins(surveys: Sequence[Survey], counted_paths: set[str]) -> list[Survey]:
    """Twins are one text under two names: hard links, or a file beside the copy that `gzip -k` made of it.

    The longest stands for them all, since the text may have grown after it was compressed.
    """
    longest: dict[str, Survey] = {}  # by name without its compression, and by identity
    dropped = set()
    for survey in sorted(surveys, key=lambda survey: (-survey.whole.size, survey.is_compressed)):
        keys = without_compression(survey.path), survey.identity
        for other in (longest[key] for key in keys if key in longest):
            both_counted = {survey.path, other.path} <= counted_paths  # as release 0.1.0 counted twins
            if not both_counted and _is_twin(survey, other):
                other.twins.append(survey)
                dropped.add(survey)
                break
        else:
            longest |= {key: survey for key in keys if survey.stamp and key not in longest}
    return [survey for survey in surveys if survey not in dropped]


def _is_twin(shorter: Survey, longer: Survey) -> bool:
    size, digest, _ = shorter.whole
    may_be_older = size > 0 and (shorter.is_compressed or shorter.identity == longer.identity)
    return digest == longer.whole.digest or (may_be_older and longer.starts_with(size, digest))
