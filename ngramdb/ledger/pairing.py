"""Pair a command's files with the sources that a store has counted, by their content.

A file *continues* a source if it starts with all of the source's content. It may be just that content, or have grown.
Each source is continued by one file at most, so k equal files against j counted copies leave k - j to count.

Names only break ties. That is why any series of renaming, rotating, compressing and growing is followed.
"""

import os
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Container, Sequence
from contextlib import suppress
from typing import NamedTuple

from ngramdb.errors import InputError
from ngramdb.ledger.digests import Digested, Prefix, fits, identity_in, prefix_of, prefixes_of
from ngramdb.reading.compression import COMPRESSIONS
from ngramdb.reading.files import STDIN, File
from ngramdb.reading.formats import BINARY
from ngramdb.reading.options import ReadOptions
from ngramdb.store.read.sources import Source
from ngramdb.support.stamps import folded_name, stamp_of

_Candidates = dict[str, deque[tuple[Digested, Prefix]]]
"""By a source's digest, the files that start with that content, each with that start."""


class Pair(NamedTuple):
    source: Source
    counted: Prefix  # the start of the file that the source stands for
    is_copy: bool = False  # the source's own file is still in its place, and is not among the command's files


class Pairing:
    files: list[Digested]
    """The files, apart from twins."""

    pairs: dict[Digested, Pair]
    """The files that continue a source."""

    unpaired: list[Source]

    earlier_versions: dict[Digested, Source]
    """The files that hold what a source held before it grew."""

    def __init__(self, files: Sequence[Digested], sources: Sequence[Source], options: ReadOptions | None) -> None:
        """With `options`, a source of another field than they would read is no match for a file."""
        self.options, self.pairs, self.earlier_versions = options, {}, {}
        self.files = _without_twins(files, {source.path for source in sources})
        self.at_path = {each.path: file for file in self.files for each in (file, *file.twins)}

        self.at_path |= self._at_other_spellings(sources)
        loose = [source for source in sources if not self._pair_in_place(source)]
        self._waiting = [file for file in self.files if file not in self.pairs]
        self._grown_in_place = {source.id: start for source in loose if (start := self._start_in_place(source))}
        self._equal = _equal_files(self._waiting, sources)
        self._longer = _longer_files(self._waiting, self._may_have_grown_elsewhere(loose))
        # A file that continues two sources is taken to be the longer one. The shorter has more files to choose from.
        self.unpaired = [source for source in sorted(loose, key=lambda source: -source.bytes) if not self._pair(source)]
        self._find_twins_that_were_renamed()
        for source in self.unpaired:
            for digest in f"{source.earlier_digests} {source.twins}".split():
                if found := self._first_free(source, self._equal, digest):
                    self.earlier_versions[found[0]] = source

    def _at_other_spellings(self, sources: Sequence[Source]) -> dict[str, Digested]:
        """The sources' paths that lead to the command's files too, as in another letter case or on another drive."""
        elsewhere = [source for source in sources if source.path not in self.at_path]
        by_identity = {file.identity: file for file in self.files if file.stamp} if elsewhere else {}
        names = {folded_name(file.path) for file in by_identity.values()}
        found = {}
        for source in elsewhere:
            # To look at every path would be slow, and some may lie on a drive that does not answer.
            is_likely = folded_name(source.path) in names or identity_in(source.stamp) in by_identity
            if is_likely and (file := by_identity.get(identity_in(str(stamp_of(source.path))))):
                found[source.path] = file
        return found

    def _is_free(self, source: Source, file: Digested) -> bool:
        return not self._is_taken(file) and fits(source, file.file, self.options)

    def _is_taken(self, file: Digested) -> bool:
        return file in self.pairs or file in self.earlier_versions

    def _first_free(self, source: Source, candidates: _Candidates, digest: str) -> tuple[Digested, Prefix] | None:
        queue = candidates.get(digest)
        while queue and self._is_taken(queue[0][0]):
            queue.popleft()
        return next((found for found in queue or () if self._is_free(source, found[0])), None)

    def _pair_in_place(self, source: Source) -> bool:
        """The usual case: the file is where it was, as it was."""
        file = self.at_path.get(source.path)
        if not file or file.whole.digest != source.digest or not self._is_free(source, file):
            return False
        self.pairs[file] = Pair(source, file.whole)
        return True

    def _start_in_place(self, source: Source) -> Prefix | None:
        """The start of the file at the source's path, if that file has grown from it."""
        file = self.at_path.get(source.path)
        if not file or not _can_grow(source) or file.whole.size <= source.bytes:
            return None
        start = prefix_of(file.file, source.bytes)
        return start if start.digest == source.digest else None

    def _may_have_grown_elsewhere(self, loose: list[Source]) -> list[Source]:
        """Comparing a source with the start of every file that has its head is slow, and only these need it."""
        heads = {head for file in self._waiting for head in ("", *file.heads.split())}
        copies = Counter(source.digest for source in loose if source.digest in self._equal)

        def is_missing(source: Source) -> bool:
            has_moved = not source.twins and 0 < copies[source.digest] <= len(self._equal[source.digest])
            if has_moved or source.id in self._grown_in_place:
                return False
            return source.path in self.at_path or not _is_at_its_path(source)

        return [source for source in loose if source.head in heads and _can_grow(source) and is_missing(source)]

    def _pair(self, source: Source) -> bool:
        in_place = self.at_path.get(source.path)
        if in_place and (start := self._grown_in_place.get(source.id)):
            if self._is_free(source, in_place):
                self.pairs[in_place] = Pair(source, start)
                return True
            if self._is_taken(in_place) and not self._has_stayed(source):  # a longer source has moved to its path
                self._longer |= _longer_files(self._waiting, [source])
        # If the source had a compressed twin, an equal file may be that twin, while the source itself has grown.
        for candidates in (self._longer, self._equal) if source.twins else (self._equal, self._longer):
            if not (found := self._first_free(source, candidates, source.digest)):
                continue
            stayed = self._has_stayed(source)
            if candidates is self._equal or (_can_grow(source) and not stayed):
                self.pairs[found[0]] = Pair(source, found[1], is_copy=stayed and not in_place)
                return True
        return False

    def _has_stayed(self, source: Source) -> bool:
        """Whether the source's content is still at its path. A longer file elsewhere then only begins like it."""
        if not (file := self.at_path.get(source.path)):
            return _is_at_its_path(source)
        # If the file there was counted at that path too, then this source is a further counting of the same file.
        pair = self.pairs.get(file)
        return bool(pair and pair.source.path == source.path) and file.starts_with(source.bytes, source.digest)

    def _find_twins_that_were_renamed(self) -> None:
        """Two files with the same content cannot be told apart, so either may be paired with either source.

        That is why this goes by how many twins of each content are missing, and not by which source had them.
        """
        missing = Counter(digest for pair in self.pairs.values() for digest in pair.source.twins.split())
        missing.subtract(digest for file in self.files for digest in file.compressed_twins())
        renamed = set()
        for file, pair in self.pairs.items():
            for digest in pair.source.twins.split():
                found = self._first_free(pair.source, self._equal, digest) if missing[digest] > 0 else None
                if found and (found[0].is_compressed or file.is_compressed):
                    file.twins += (found[0],)
                    renamed.add(found[0])
                    self._equal[digest].remove(found)
                    missing[digest] -= 1
        self.files = [file for file in self.files if file not in renamed]


def _can_grow(source: Source) -> bool:
    return source.kind == "text" and source.format not in BINARY and source.path != STDIN


def _is_at_its_path(source: Source) -> bool:
    """Whether the file at the source's path starts with its content."""
    stamp = stamp_of(source.path, thorough=True)
    if not stamp or not os.path.isfile(source.path):
        return False
    # Release 0.1.0 recorded neither stamps nor heads. Its sources go by size, or each command would read them all.
    if str(stamp) == source.stamp or (source.rules == 1 and not source.head and stamp.size == source.bytes):
        return True
    with suppress(InputError):
        return prefix_of(File(source.path, source.path), source.bytes).digest == source.digest
    return False


def _equal_files(files: Sequence[Digested], sources: Sequence[Source]) -> _Candidates:
    known = {digest for source in sources for digest in (*source.versions, *source.twins.split())} if files else set()
    equal: _Candidates = defaultdict(deque)
    for file in files:
        if file.whole.digest in known:
            equal[file.whole.digest].append((file, file.whole))
    return equal


def _longer_files(files: Sequence[Digested], sources: Sequence[Source]) -> _Candidates:
    """A source with no head is very short, or was counted by release 0.1.0. Any file could continue it."""
    sizes_by_head = defaultdict(list)
    for head, size in sorted({(source.head, source.bytes) for source in sources if source.bytes}):
        sizes_by_head[head].append(size)
    digests = {source.digest for source in sources}
    longer: _Candidates = defaultdict(deque)
    for file in files:
        lists = (sizes_by_head[head] for head in ("", *file.heads.split()) if head in sizes_by_head)
        shorter = sorted({size for sizes in lists for size in sizes[: bisect_left(sizes, file.whole.size)]})
        for prefix in prefixes_of(file.file, shorter) if shorter else ():
            if prefix.digest in digests:
                longer[prefix.digest].append((file, prefix))
    return longer


def without_compression(path: str) -> str:
    return os.path.splitext(path)[0] if path.lower().endswith(COMPRESSIONS) else path


def _without_twins(files: Sequence[Digested], counted_paths: Container[str]) -> list[Digested]:
    """Twins are one text under two names: hard links, or a file beside the copy that `gzip -k` made of it.

    The longest stands for them all, since the text may have grown after it was compressed.
    """
    longest: dict[str, Digested] = {}  # by name without its compression, and by identity
    dropped = set()
    for file in sorted(files, key=lambda file: (-file.whole.size, file.is_compressed)):
        keys = without_compression(file.path), file.identity
        for other in (longest[key] for key in keys if key in longest):
            both_counted = file.path in counted_paths and other.path in counted_paths  # as release 0.1.0 counted twins
            if not both_counted and _is_twin(file, other):
                other.twins += (file,)
                dropped.add(file)
                break
        else:
            longest |= {key: file for key in keys if file.stamp and key not in longest}
    return [file for file in files if file not in dropped]


def _is_twin(shorter: Digested, longer: Digested) -> bool:
    size, digest, _ = shorter.whole
    may_be_older = size > 0 and (shorter.is_compressed or shorter.identity == longer.identity)
    return digest == longer.whole.digest or (may_be_older and longer.starts_with(size, digest))
