"""Read the words of a vocabulary file, as speech tools write them."""

import re

from ngramdb.reading.files import named_file
from ngramdb.settings import OTHER_UNKNOWN, UNKNOWN, AnyPath, log
from ngramdb.tokens.markers import WORD

_NO_WORD_IN_KALDI = re.compile(r"<eps>|#\d+")  # symbols that only its graphs use
_OTHER_PRONUNCIATION = re.compile(r"(?<=.)\(\d+\)$")  # as in CMUdict's `read(2)`


def read_words(path: AnyPath) -> list[str]:
    """The first column of a word list, of Kaldi's `word id` lines, or of a lexicon. Of a single line, every word."""
    file = named_file(path)
    rows = [row for line in file.lines() if (row := WORD.findall(line)) and not line.startswith(";;;")]
    if not rows:
        raise file.error("it lists no words. Put one on each line")
    words = [row[0] for row in rows]
    if all(len(row) == 2 and row[1].isdecimal() for row in rows):
        words = [word for word in words if not _NO_WORD_IN_KALDI.fullmatch(word)]
    elif len(rows) == 1:
        words = rows[0]
    elif any(len(row) > 1 for row in rows):
        log.warning("%s: it is read as a lexicon, so only the first word of each line counts", file.label)
        words = [_OTHER_PRONUNCIATION.sub("", word) for word in words]
    return [UNKNOWN if word == OTHER_UNKNOWN else word for word in words]
