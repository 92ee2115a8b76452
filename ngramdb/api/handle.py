"""What all the methods share: the store, its lifetime, and its models."""

from pathlib import Path
from typing import TYPE_CHECKING, Self

from ngramdb.budget import Resources
from ngramdb.settings import Settings
from ngramdb.store.store import Store
from ngramdb.text.tokenizers import Tokenizer

if TYPE_CHECKING:
    from ngramdb.models.live import LiveModel


class Handle:
    def __init__(self, store: Store, resources: Resources) -> None:
        self._store, self._resources = store, resources
        self._models: dict[tuple[str, int | None, float], LiveModel] = {}
        self._touched = False  # whether a write has been tried

    @property
    def store(self) -> Store:
        if not self._store.exists:
            from ngramdb.changes.sentences import create

            create(self._store, self._resources)
        return self._store

    @property
    def _target(self) -> Store:
        """The store for a write, which makes the file itself, and only if it succeeds."""
        self._touched = True
        return self._store

    @property
    def path(self) -> Path:
        return self._store.path

    @property
    def settings(self) -> Settings:
        return self.store.settings

    @property
    def tokenizer(self) -> Tokenizer:
        return self.store.tokenizer

    def close(self) -> None:
        (self._store if self._touched else self.store).close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        self._touched |= error is not None
        self.close()

    def model(self, smoothing: str = "kneser-ney", *, order: int | None = None, k: float = 1) -> "LiveModel":
        """A model that follows the store: kneser-ney, witten-bell, add-k (which adds `k`), stupid-backoff or mle."""
        key = smoothing, order, k
        if key not in self._models:
            from ngramdb.models.live import LiveModel

            self._models[key] = LiveModel(self.store, *key)
        return self._models[key]
