"""Add and subtract sentences that a program hands over."""

from collections.abc import Iterable
from uuid import uuid4

from ngramdb.budget import Resources
from ngramdb.changes.commit import Change, commit, known_sources
from ngramdb.counting.counter import count
from ngramdb.settings import Settings
from ngramdb.store.session import writing
from ngramdb.store.sources import Source, now
from ngramdb.store.store import Store
from ngramdb.store.transaction import Transaction
from ngramdb.text.padding import pad_stream
from ngramdb.text.token_ids import encode_stream
from ngramdb.text.tokenizers import Sentence


def change_sentences(
    store: Store, sentences: Iterable[Sentence], resources: Resources, sign: int = 1, scrub: bool = False
) -> Change:
    with writing(store.path):
        tokenizer = store.tokenizer_to_write(Settings())
        order = tokenizer.settings.order
        tokens = encode_stream(sentences, tokenizer, resources.batch_characters)
        passes = count(pad_stream(tokens, order), order, resources)
        # One source stands for all such text. Its digest is only a version, so that a merge can tell what it has.
        (source,) = known_sources(store, "added") or [Source(None, "added", f"api:{uuid4()}", "", 0)]
        source = source._replace(digest=uuid4().hex, counted_at=now())
        transaction = Transaction(store.path, tokenizer.settings, resources)
        return commit(transaction, passes, save=[source], sign=sign, scrub=scrub)


def create(store: Store, resources: Resources) -> None:
    """Make an empty store, unless another writer has made one meanwhile."""
    with writing(store.path):
        if not store.exists:
            commit(Transaction(store.path, store.tokenizer_to_write(Settings()).settings, resources), [])
