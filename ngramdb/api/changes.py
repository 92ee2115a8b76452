"""Methods that change a store, and that audit it."""

import os
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from ngramdb.api.handle import Handle
from ngramdb.settings import AnyPath
from ngramdb.text.tokenizers import Sentence

if TYPE_CHECKING:
    from ngramdb.changes.commit import Change

Paths = AnyPath | Iterable[AnyPath]


def _listed(paths: Paths) -> list[AnyPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _patterns(exclude: Paths) -> list[str]:
    return [os.fspath(pattern) for pattern in _listed(exclude)]


class Changes(Handle):
    def ingest(
        self,
        sources: Paths,
        *,
        format: str | None = None,
        encoding: str = "utf-8",
        field: str = "text",
        sentences: str = "line",
        language: str = "en",
        exclude: Paths = (),
        again: bool = False,
        cluster: Any = None,
    ) -> "Change":
        """Count files, folders or `-` for standard input. What the store has already counted is skipped.

        `cluster` is a `distributed.Client`, or the address of a Dask scheduler.
        """
        from ngramdb.changes.files import ingest
        from ngramdb.text.sentences import Reading

        reading = Reading("text", encoding, field, sentences, language)
        run = partial(
            ingest, self._target, _listed(sources), reading, format, _patterns(exclude), again, self._resources
        )
        if cluster is None:
            return run()
        from ngramdb.cluster.client import counting_on

        with counting_on(cluster) as counter:
            return run(counter)

    def add(self, sentences: Iterable[Sentence]) -> "Change":
        """Count sentences, each text or a list of tokens. A bare string is one sentence."""
        from ngramdb.changes.sentences import change_sentences

        return change_sentences(self._target, sentences, self._resources)

    def subtract(self, sentences: Iterable[Sentence], *, scrub: bool = True) -> "Change":
        """Take back sentences given to `add`. `scrub` rewrites the file, so that no trace of them is left."""
        from ngramdb.changes.sentences import change_sentences

        return change_sentences(self.store, sentences, self._resources, sign=-1, scrub=scrub)

    def remove(self, sources: Paths, *, field: str | None = None, exclude: Paths = (), scrub: bool = True) -> "Change":
        """Subtract files that were ingested or imported, read again as they were then."""
        from ngramdb.changes.files import remove

        return remove(self.store, _listed(sources), field, _patterns(exclude), scrub, self._resources)

    def merge(self, others: Paths, *, again: bool = False) -> "Change":
        """Add the counts and sources of other stores."""
        from ngramdb.changes.merge import merge

        return merge(self._target, _listed(others), again, self._resources)

    def import_counts(
        self,
        files: Paths,
        *,
        format: str | None = None,
        encoding: str = "utf-8",
        exclude: Paths = (),
        again: bool = False,
    ) -> "Change":
        """Add files of counts. A new store takes its order from them, and the `whitespace` tokenizer."""
        from ngramdb.changes.files import import_counts

        return import_counts(self._target, _listed(files), format, encoding, _patterns(exclude), again, self._resources)

    def check(self, *, repair: bool = False) -> list[str]:
        """What is wrong with the store, if anything. `repair` first rebuilds all that is derived from the counts."""
        from ngramdb.changes.check import check

        return check(self.store, self._resources, repair)
