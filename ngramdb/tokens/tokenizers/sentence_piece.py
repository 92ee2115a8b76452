"""The pieces of a SentencePiece model."""

from collections.abc import Iterable
from pathlib import Path

from ngramdb.errors import InputError, require
from ngramdb.settings import END, START, UNKNOWN, Settings
from ngramdb.tokens.markers import SEPARATOR
from ngramdb.tokens.tokenizers.base import SPACE_TOKEN
from ngramdb.tokens.tokenizers.subwords import Subwords


class SentencePiece(Subwords):
    depends_on = "its .model file"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        library, name = require("sentencepiece", "sp").SentencePieceProcessor, settings.tokenizer.partition(":")[2]
        try:
            self._model = library()
            self._model.load_from_serialized_proto(Path(name).read_bytes())  # its own reading fails on some paths
            self._pieces = self._model.id_to_piece(list(range(self._model.get_piece_size())))
        except (OSError, RuntimeError) as error:
            raise InputError(f"cannot load the tokenizer {name}: {error}. Give a SentencePiece .model file") from error
        # The model's own <s> inside a word is no sentence boundary.
        self._respelled = {
            piece: SEPARATOR.sub(SPACE_TOKEN, piece) for piece in self._pieces if SEPARATOR.search(piece)
        }
        self._respelled |= {START: UNKNOWN, END: UNKNOWN}

    def _normal_form(self, text: str) -> str:
        """The model has rules of its own."""
        return text.lower() if self.settings.lowercase else text

    def _encode(self, texts: list[str]) -> list[str]:
        """A piece that the model lacks keeps its own spelling."""
        encoded = self._model.encode(texts, out_type=str, num_threads=1)
        return [" ".join(map(self._respelled.get, pieces, pieces)) for pieces in encoded]

    def detokenize(self, tokens: Iterable[str]) -> str:
        return self._model.decode_pieces(list(tokens)) or ""

    def _behaviour(self) -> object:
        return [super()._behaviour(), self._pieces]
