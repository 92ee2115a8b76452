"""The best sentence through alternatives. Start at `decoding`; `alternatives` reads the input."""

from ngramdb.tasks.decode.alternatives import Alternatives
from ngramdb.tasks.decode.decoding import Decoding, decode

__all__ = ["Alternatives", "Decoding", "decode"]
