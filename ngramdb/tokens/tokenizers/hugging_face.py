"""The pieces of a Hugging Face tokenizer."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ngramdb.errors import InputError, require
from ngramdb.settings import END, START, UNKNOWN, Settings
from ngramdb.tokens.markers import SEPARATOR
from ngramdb.tokens.tokenizers.base import SPACE_TOKEN
from ngramdb.tokens.tokenizers.subwords import Subwords


class HuggingFace(Subwords):
    depends_on = "its tokenizer.json"
    _renames_unknown = True  # whether the model's own unknown token, such as [UNK], becomes <unk>

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        library, name = require("tokenizers", "hf").Tokenizer, settings.tokenizer.partition(":")[2]
        try:
            loaded = (library.from_file if Path(name).is_file() else library.from_pretrained)(name)
            self._model = _encoder(loaded)
        except Exception as error:  # the library and its hub client share no exception class
            raise InputError(
                f"cannot load the tokenizer {name}: {error}. Give a tokenizer.json file, or a model's name on the hub"
            ) from error
        self._ids: dict[str, int] = self._model.get_vocab()
        self._unknown = _unknown_token(loaded) if self._renames_unknown else UNKNOWN
        self._spellings = {id_: SEPARATOR.sub(SPACE_TOKEN, token) for token, id_ in self._ids.items()}
        # The model's own <s> inside a word is no sentence boundary.
        self._spellings |= {self._ids[token]: UNKNOWN for token in (START, END, self._unknown) if token in self._ids}

    def _encode(self, texts: list[str]) -> list[str]:
        encodings = self._model.encode_batch(texts, add_special_tokens=False)
        return [" ".join(map(self._spellings.__getitem__, encoding.ids)) for encoding in encodings]

    def normalize(self, tokens: str) -> str:
        return super().normalize(" ".join(UNKNOWN if token == self._unknown else token for token in tokens.split(" ")))

    def detokenize(self, tokens: Iterable[str]) -> str:
        return self._model.decode([self._ids[token] for token in tokens if token in self._ids])

    def _behaviour(self) -> object:
        renamed = [] if self._unknown == UNKNOWN else [self._unknown]
        return [super()._behaviour(), sorted(self._ids), *renamed]


def _encoder(loaded: Any) -> Any:
    """Make a loaded tokenizer ready to encode. Its file may ask to cut or pad each text, which would miscount."""
    if hasattr(loaded, "compile"):  # tokenizers 1.0 and later
        loaded.truncation = loaded.padding = None
        return loaded.compile()
    loaded.no_truncation()
    loaded.no_padding()
    return loaded


def _unknown_token(loaded: Any) -> str:
    """The model's name for the unknown word, or ours if it has none. Only its JSON tells that in every version."""
    model = json.loads(loaded.to_str())["model"]
    if model.get("unk_id") is not None:  # a Unigram model, whose vocabulary is a list of pieces with their scores
        return model["vocab"][model["unk_id"]][0]
    return model.get("unk_token") or UNKNOWN
