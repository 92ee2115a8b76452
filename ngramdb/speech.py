"""`CtcDecoder`, the API for speech. docs/speech.md is its manual, and `tasks/speech/` does the work."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from ngramdb.errors import InputError, UsageError, at_least
from ngramdb.functions import as_model
from ngramdb.models.model import Model
from ngramdb.support.arguments import checks_numbers
from ngramdb.support.arrays import Floats
from ngramdb.support.batching import batched
from ngramdb.support.threads import cores, parallel_map
from ngramdb.tasks.speech.decoding import Prepared, Transcript, transcripts
from ngramdb.tasks.speech.labels import Labels
from ngramdb.tasks.speech.lexicon import lexicon_of
from ngramdb.tasks.speech.search import Weights
from ngramdb.tasks.speech.tuning import Tuning, best_weights, word_errors

if TYPE_CHECKING:
    from ngramdb.functions import AnyModel

_MOST_BEAM = 100_000
_FRAMES_IN_A_BATCH = 3000
_HOT_BONUS = 6.0
_UNLISTED, _UNLISTED_LETTER = -8.0, -1.0


class CtcDecoder:
    """A beam search over the frames of an acoustic model, guided by a language model. Threads may share one.

    A text's score is the natural logarithm of its paths' probability, plus `alpha` times that of the language model's,
    plus `beta` for each word.
    """

    @checks_numbers
    def __init__(
        self,
        model: "AnyModel",
        labels: Iterable[str] | Mapping[str, int],
        alpha: float = 0.5,
        beta: float = -1,
        beam: int = 32,
        hotwords: Iterable[str] = (),
        *,
        blank: int | None = None,
    ) -> None:
        self.model, self._labels = as_model(model), Labels(labels, blank)
        self.alpha, self.beta, self.beam = alpha, beta, beam
        self._hotwords = [
            word for phrase in ([hotwords] if isinstance(hotwords, str) else hotwords) for word in phrase.split()
        ]
        self._key = uuid4()  # in the model's cache
        self._decode([], alpha, beta)  # fail now if the labels do not fit the model

    def decode(self, frames: Any) -> str:
        """The best text. `frames` has the shape (frames, labels), and holds logits or log probabilities."""
        return self.best(frames, 1)[0].text

    def decode_many(self, utterances: Iterable[Any]) -> list[str]:
        return [best.text for best in self._decode_all(self._checked(utterances), self.alpha, self.beta)]

    @checks_numbers
    def best(self, frames: Any, k: int = 5) -> list[Transcript]:
        """Up to k texts, from the best down, each with its score, and its words with their first and last frames."""
        at_least(1, k=k)
        return self._decode([self._labels.log_probabilities(frames)], self.alpha, self.beta, min(k, _MOST_BEAM))[0]

    def tune(self, utterances: Iterable[Any], references: Iterable[str]) -> Tuning:
        """Set `alpha` and `beta` to those with the fewest word errors. Return them, with that `word_error_rate`."""
        frames, wanted = list(self._checked(utterances)), list(map(self._words_in, references))
        if len(frames) != len(wanted) or not any(wanted):
            raise UsageError(f"give a reference with its words for each utterance, not {len(wanted)} for {len(frames)}")
        letters, written = set("".join(self._words_in(" ".join(self._labels.texts)))), "".join(map("".join, wanted))
        if 2 * sum(map(letters.__contains__, written)) < len(written):
            raise InputError(
                f"the labels cannot spell the references, as in {written[:30]!r}. Write those in their case"
            )

        def error_rate(alpha: float, beta: float) -> float:
            decoded = (self._words_in(best.text) for best in self._decode_all(frames, alpha, beta))
            return sum(map(word_errors, decoded, wanted)) / sum(map(len, wanted))

        tuning = best_weights(error_rate, self.alpha, self.beta)
        self.alpha, self.beta, _ = tuning
        return tuning

    def _words_in(self, text: str) -> list[str]:
        words = self.model.tokenizer.normalize_part(text).split()
        return words if self._labels.between_words else list("".join(words))

    def _checked(self, utterances: Iterable[Any]) -> Iterator[Floats]:
        for number, frames in enumerate(utterances):
            try:
                yield self._labels.log_probabilities(frames)
            except InputError as error:
                raise InputError(f"utterance {number}: {error}") from None

    def _decode_all(self, utterances: Iterable[Floats], alpha: float, beta: float) -> Iterator[Transcript]:
        """A model that answers in Python would only be slowed by threads."""
        batches, threads = batched(utterances, len, _FRAMES_IN_A_BATCH), cores() if self.model.storage() else 0
        for batch in parallel_map(partial(self._decode, alpha=alpha, beta=beta), batches, threads):
            yield from (best for (best,) in batch)

    def _decode(self, utterances: Sequence[Floats], alpha: float, beta: float, k: int = 1) -> list[list[Transcript]]:
        if not (all(isinstance(weight, Real) and math.isfinite(weight) for weight in (alpha, beta)) and alpha >= 0):
            raise UsageError(f"alpha must be a number from 0 up, and beta a number, not {alpha} and {beta}")
        if self.beam not in range(1, _MOST_BEAM + 1):
            raise UsageError(f"beam must be from 1 to {_MOST_BEAM:,}, not {self.beam}")
        weights = Weights(float(alpha), float(beta), _HOT_BONUS * bool(self._hotwords), _UNLISTED, _UNLISTED_LETTER)
        with self.model.at_one_commit() as model:
            prepared = model.cache().get(self._key, partial(self._prepare, model))
            return [transcripts(model, prepared, self._labels, each, weights, int(self.beam), k) for each in utterances]

    def _prepare(self, model: Model) -> Prepared:
        return Prepared(*lexicon_of(model, self._labels, self._hotwords), {})
