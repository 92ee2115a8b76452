"""An acoustic model's labels, and its frames."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ngramdb.errors import InputError, UsageError
from ngramdb.support.arrays import Floats
from ngramdb.tokens.tokenizers import SPACE_TOKEN

_BLANKS = ("<pad>", "[PAD]", "<blank>", "<blk>", "")
_SPELLS_NOTHING = re.compile(r"<.+>|\[.+\]|⁇")
_GAPS = ("|", " ")
_GOES_ON = "##"  # before a piece that does not start a word, in the style of BERT


class Labels:
    """The search knows only those that spell something, after one blank that stands for all the others."""

    def __init__(self, labels: Iterable[str] | Mapping[str, int], blank: int | None) -> None:
        listed = sorted(labels, key=labels.__getitem__) if isinstance(labels, Mapping) else list(labels)
        if not all(isinstance(label, str) for label in listed):
            raise UsageError("labels must be the acoustic model's list of strings")
        if blank is None and not set(listed) & set(_BLANKS):
            names = ", ".join(map(repr, _BLANKS))
            raise UsageError(
                f"no label is the blank ({names}). Give its position as blank=, which NeMo has at {len(listed)}"
            )
        if blank is not None:
            if not -len(listed) <= blank <= len(listed):
                raise UsageError(f"blank must be a position from 0 to {len(listed)}, not {blank}")
            listed += [""] * (blank == len(listed))
            listed[blank] = ""
        self.size = len(listed)
        self._is_silent = np.array([not label or bool(_SPELLS_NOTHING.fullmatch(label)) for label in listed], bool)
        spoken = [label for label, is_silent in zip(listed, self._is_silent) if not is_silent]

        if any(label.startswith(SPACE_TOKEN) for label in spoken):
            parts = [(label.startswith((SPACE_TOKEN, " ")), label.lstrip(f"{SPACE_TOKEN} ")) for label in spoken]
        elif set(spoken) & set(_GAPS):
            parts = [(True, "") if label in _GAPS else (False, label) for label in spoken]
        else:  # such as Chinese characters, each of which is a word
            parts = [(not label.startswith(_GOES_ON), label.removeprefix(_GOES_ON)) for label in spoken]
        is_unspaced = all(len(label) == 1 and part == (True, label) for label, part in zip(spoken, parts))
        self.between_words = "" if is_unspaced else " "
        self.starts_word = [False, *(starts for starts, _ in parts)]
        self.texts = ["", *(text for _, text in parts)]

    def log_probabilities(self, frames: Any) -> Floats:
        """Natural logarithms, with the shape (frames, len(self.texts)), from logits or log probabilities."""
        try:
            values = np.asarray(frames, np.float32)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"the frames are no array of numbers ({error}). Give a NumPy array") from None
        if values.ndim != 2 or values.shape[1] != self.size:
            way_out = (
                "Give a batch to decode_many" if values.ndim == 3 else "Give the labels of the same acoustic model"
            )
            raise InputError(
                f"the frames have the shape {values.shape}, and must have (frames, {self.size}). {way_out}"
            )
        highest = values.max(axis=1, keepdims=True)
        for frame in np.flatnonzero(~np.isfinite(highest))[:1]:
            raise InputError(f"frame {frame} holds NaN or infinity. Check the audio, and run the model in 32 bits")
        if values.min(initial=0) >= 0 and np.allclose(values.sum(axis=1), 1, atol=0.01):  # plain probabilities
            with np.errstate(divide="ignore"):
                values, highest = np.log(values), np.log(highest)
        values = values - highest
        values -= np.log(np.exp(values).sum(axis=1, keepdims=True))
        blank = np.logaddexp.reduce(values[:, self._is_silent], axis=1)
        return np.ascontiguousarray(np.column_stack([blank, values[:, ~self._is_silent]]))
