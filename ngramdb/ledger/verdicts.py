"""Say of each of a command's files whether the store has counted it. What to do about that is left to the command."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from ngramdb.errors import InputError, notify_of
from ngramdb.ledger.digests import Digested, Prefix, fits
from ngramdb.ledger.pairing import Pair, Pairing, without_compression
from ngramdb.reading.files import STDIN
from ngramdb.reading.options import ReadOptions
from ngramdb.store.read.sources import Source

_ROTATION_NUMBER = re.compile(r"\.\d+(?=\.|$)")  # as in a.log.1 and a.1.log


class Status(Enum):
    NEW = auto()  # none of it has been counted
    SAME = auto()  # all of it has
    GROWN = auto()  # its start has
    EDITED = auto()  # it has taken a source's place, and may hold some of that source's lines
    EARLIER = auto()  # it holds what a source held before it grew


class Verdict(NamedTuple):
    status: Status
    found: Digested
    source: Source | None = None  # a new file has one if it was empty before, and an edited one if it replaced just one
    counted: Prefix | None = None  # of a file that has grown

    def other_content(self, if_edited: str = "first `remove` a copy of its old version") -> InputError:
        """The error for an edited file."""
        return self.found.file.error(
            "it was counted before, and now has other content. If the old file was renamed, as a rotated log is, give "
            f"that too. If it was edited, {if_edited}. If all of this is new text, give this one file with --again. "
            "Or leave it out with --exclude"
        )


class Ledger:
    def __init__(
        self, files: Sequence[Digested], sources: Sequence[Source], options: ReadOptions | None, again: bool
    ) -> None:
        """Streams are always new, and with `again` so is everything."""
        seen = Pairing([file for file in files if file.file.path != STDIN], [] if again else sources, options)
        twins_seen = {digest for file in seen.files for digest in file.compressed_twins()}
        located = ((pair.source, _located(file, pair, twins_seen)) for file, pair in seen.pairs.items())
        self._changed = {new.id: new for old, new in located if new != old}
        self._changed |= {source.id: source for source in _left_behind(seen, sources if again else seen.unpaired)}
        self._seen, self._replaced = seen, {} if again else self._replaced_sources(seen)
        self._streams = [file for file in files if file.file.path == STDIN]

    def verdicts(self) -> Iterator[Verdict]:
        """One for each file that is not another's twin, in order, with the streams last."""
        yield from map(self._verdict, self._seen.files)
        yield from (Verdict(Status.NEW, file) for file in self._streams)

    def _replaced_sources(self, seen: Pairing) -> dict[str, list[Source]]:
        """By path, the sources whose place another text has just taken.

        Log rotation deletes the oldest file, so a missing one is expected in a series that has just been rotated.
        """

        def series(path: str) -> str:
            return _ROTATION_NUMBER.sub("", without_compression(path))

        moved = (file for file, pair in seen.pairs.items() if seen.at_path.get(pair.source.path) is not file)
        rotated = {series(file.path) for file in moved}
        replaced = defaultdict(list)
        for source in self._changed.values():
            is_oldest_log = _ROTATION_NUMBER.search(os.path.basename(source.path)) and series(source.path) in rotated
            if source.displaced and source.bytes and not is_oldest_log and source.path in seen.at_path:
                replaced[seen.at_path[source.path].path].append(source)
        return replaced

    def _verdict(self, file: Digested) -> Verdict:
        if earlier := self._seen.earlier_versions.get(file):
            return Verdict(Status.EARLIER, file, earlier)
        if pair := self._seen.pairs.get(file):
            source = self._changed.get(pair.source.id, pair.source)
            if pair.counted.size == file.whole.size:
                return Verdict(Status.SAME, file, source)
            return Verdict(Status.GROWN if source.bytes else Status.NEW, file, source, pair.counted)
        if replaced := self._replaced.get(file.path):
            return Verdict(Status.EDITED, file, replaced[0] if len(replaced) == 1 else None)
        return Verdict(Status.NEW, file)

    def known(self) -> Iterator[Source]:
        """The sources that the command's files stand for."""
        return (verdict.source for verdict in self.verdicts() if verdict.source)

    def updates(self, counting: Sequence[Source]) -> list[Source]:
        """The sources whose counts stay as they are but whose rows change, as when a file has moved.

        `counting` are those that the command is about to count and save.
        """
        rows = dict(self._changed)
        if counting or rows:  # new stamps alone are not worth a write
            for file, (source, counted, is_copy) in self._seen.pairs.items():
                if file.lasting_stamp != source.stamp and counted.size == file.whole.size and not is_copy:
                    rows[source.id] = rows.get(source.id, source)._replace(stamp=file.lasting_stamp)
        for source in counting:
            rows.pop(source.id, None)
        return list(rows.values())

    def report_skipped(self, counting: Sequence[Source]) -> None:
        ids = {source.id for source in counting}
        names = defaultdict(list)
        for status, found, source, _ in self.verdicts():
            if source and source.id not in ids:
                names[status].append(found.file.name)
        notify_of(names[Status.SAME], "skipped, since the store has already counted it")
        notify_of(names[Status.EARLIER], "skipped, since the store has counted it, and lines that it later gained")
        twins = [twin.file.name for file in self._seen.files for twin in file.twins]
        notify_of(twins, "skipped, as another file's twin")


def _located(file: Digested, pair: Pair, twins_seen: set[str]) -> Source:
    """The source's row, with the place where its file is now."""
    source = pair.source
    if pair.is_copy:
        return source
    head = file.head if pair.counted.size == file.whole.size else source.head  # release 0.1.0 recorded none
    twins_elsewhere = [digest for digest in source.twins.split() if digest not in twins_seen]
    twins = " ".join(sorted([*twins_elsewhere, *file.compressed_twins()]))
    return source._replace(path=file.path, twins=twins, head=head, displaced=0)


def _left_behind(seen: Pairing, unpaired: Iterable[Source]) -> Iterator[Source]:
    """The new rows of sources that no file continues, but whose paths no longer hold them."""
    moved = {pair.source.path: file for file, pair in seen.pairs.items() if not pair.is_copy}
    for source in (source for source in unpaired if not source.displaced):
        file = moved.get(source.path)
        if file and source.digest in seen.pairs[file].source.versions:  # one file that was counted several times
            if file.path != source.path:
                yield source._replace(path=file.path)
            continue
        there = seen.at_path.get(source.path)
        holds_it = there and (there.whole.digest == source.digest or there in seen.earlier_versions)
        if there and not holds_it and fits(source, there.file, seen.options):
            yield source._replace(displaced=1)
