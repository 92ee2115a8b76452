"""Read the words of a vocabulary file, as speech tools write them."""

import json
import re
from contextlib import suppress

from ngramdb.models.model import Writable
from ngramdb.reading.files import File, named_file
from ngramdb.settings import OTHER_UNKNOWN, UNKNOWN, AnyPath, log
from ngramdb.support.arrays import strings
from ngramdb.tokens.markers import MARKERS, WORD
from ngramdb.tokens.tokenizers.subwords import Subwords

_NO_WORD_IN_KALDI = re.compile(r"<eps>|#\d+")  # symbols that only its graphs use
_OTHER_PRONUNCIATION = re.compile(r"(?<=.)\(\d+\)$")  # as in CMUdict's `read(2)`
_CELLS = re.compile(r"[^,;]+[,;]")  # the start of a row of CSV
_AS_A_LIST = "Save just the words, one on each line"


def read_vocabulary(path: AnyPath, model: Writable) -> list[str]:
    """The words for a model to keep. A list that does not fit the model would leave it with few n-grams, or none."""
    file, tokenizer = named_file(path), model.tokenizer
    words = tokenizer.ready(_read_words(file))
    real = [word for word in words if word not in MARKERS]
    is_known = model.knows(strings(real))
    for case, fold in (("lower", str.lower), ("upper", str.upper)):
        if model.knows(strings(list(map(fold, real)))).sum() > 2 * is_known.sum():
            raise file.error(f"{model.name} has these words in {case} case. Write them that way")
    for word, known in zip(real, is_known):
        # A piece of a subword model, such as `##ing`, is a token although it would not be found as one in text.
        if not known and not isinstance(tokenizer, Subwords) and len(tokens := tokenizer.phrase(word)) > 1:
            raise file.error(
                f"the tokenizer {tokenizer.settings.tokenizer} splits {word!r} into {' '.join(tokens)!r}, so the "
                "model never has it as a word. Count the text with --tokenizer whitespace, or take it off the list"
            )
    if real and not is_known.any():
        raise file.error(f"{model.name} has none of these words, such as {real[0][:100]!r}. {_AS_A_LIST}")
    return words


def _read_words(file: File) -> list[str]:
    """The first column of a word list, of Kaldi's `word id` lines, or of a lexicon. Of a single line, every word."""
    lines = [line for line in file.lines() if WORD.search(line) and not line.startswith(";;;")]
    rows = list(map(WORD.findall, lines))
    if not rows:
        raise file.error("it lists no words. Put one on each line")
    if _is_json(lines[0]) or _is_json("\n".join(lines)):
        raise file.error(f"this is JSON, and not a list of words. {_AS_A_LIST}")
    if sum(bool(_CELLS.match(row[0])) for row in rows) > len(rows) / 2:
        raise file.error(f"this looks like CSV, and not a list of words. {_AS_A_LIST}")
    words = [row[0] for row in rows]
    if all(len(row) == 2 and row[1].isdecimal() for row in rows):
        words = [word for word in words if not _NO_WORD_IN_KALDI.fullmatch(word)]
    elif len(rows) == 1:
        words = rows[0]
    elif any(len(row) > 1 for row in rows):
        log.warning("%s: it is read as a lexicon, so only the first word of each line counts", file.label)
        words = [_OTHER_PRONUNCIATION.sub("", word) for word in words]
    return [UNKNOWN if word == OTHER_UNKNOWN else word for word in words]


def _is_json(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        return isinstance(value, list | dict) and any(isinstance(item, str | dict) for item in value)
    return False
