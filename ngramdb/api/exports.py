"""Methods that write other files from a store."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ngramdb.api.handle import Handle
from ngramdb.settings import AnyPath

if TYPE_CHECKING:
    pass


class Exports(Handle):
    def export(
        self,
        file: AnyPath,
        *,
        format: str | None = None,
        order: int | None = None,
        min_order: int = 1,
        min_count: int = 1,
        smoothing: str = "kneser-ney",
        prune: Sequence[int] = (),
        vocab: AnyPath | None = None,
    ) -> None:
        """Write the counts (.counts, .csv, .parquet) or a model (.arpa), up to `order`."""
        from ngramdb.exchange import export

        if export.format_for(self.store, file, format) == "arpa":
            export.refuse_unused("an ARPA model", min_count=min_count > 1, min_order=min_order > 1)
            export.export_arpa(self.model(smoothing, order=order), file, prune, vocab)
        else:
            export.refuse_unused("counts", prune=bool(prune), vocab=bool(vocab))
            export.export_counts(self.store, file, format, min_order, order, min_count)

    def freeze(
        self,
        file: AnyPath,
        *,
        smoothing: str = "kneser-ney",
        order: int | None = None,
        prune: Sequence[int] = (),
        vocab: AnyPath | None = None,
    ) -> None:
        """Write a read-only model for bulk scoring, which `load_frozen` reads."""
        from ngramdb.exchange.export import freeze

        freeze(self.model(smoothing, order=order), file, prune, vocab)
