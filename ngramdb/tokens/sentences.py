"""Clean a file's text and split it into sentences. Counting, scoring and keeping text all get the same ones here."""

from collections.abc import Iterable, Iterator, Sequence

from ngramdb.reading.fields import Record
from ngramdb.reading.files import File
from ngramdb.reading.options import Reading
from ngramdb.reading.records import read_records, read_text
from ngramdb.settings import MAX_TOKEN
from ngramdb.tokens.chunks import whole_tokens
from ngramdb.tokens.escape_codes import ESCAPE
from ngramdb.tokens.markers import WORD
from ngramdb.tokens.tokenizers import Tokenizer


def _split(text: Iterable[str], file: File, reading: Reading, tokenizer: Tokenizer) -> Iterator[str]:
    """Text that is cut at arbitrary places becomes chunks with a sentence on each line. Some lines are blank."""
    if reading.sentences == "prose":
        # Their patterns are slow to compile, and most text is not prose.
        if reading.rules == 1:
            from ngramdb.tokens.first_edition import split_prose
        else:
            from ngramdb.tokens.prose import split_prose
        text = split_prose(whole_tokens(text, tokenizer, file.label), reading.language)
    return whole_tokens(file.digest.adding(text) if file.digest else text, tokenizer, file.label)


def read_chunks(file: File, reading: Reading, tokenizer: Tokenizer) -> Iterator[str]:
    """The file's text from `start` to `stop`, for a command that need not know where each record ends."""
    if reading.sentences == "prose" and not reading.has_fields:  # elsewhere, a blank line too many does no harm
        file = file._replace(has_single_breaks=True)
    return _split(read_text(file, reading), file, reading, tokenizer)


def split_records(file: File, reading: Reading, tokenizer: Tokenizer, keep: Sequence[str] = ()) -> Iterator[Record]:
    """Each record, with a sentence on each line of its text."""
    for record in read_records(file, reading, keep):
        line, text, kept = record
        is_ready = reading.sentences != "prose" and ESCAPE not in text and len(text) <= MAX_TOKEN
        yield record if is_ready else (line, "".join(_split([text], file, reading, tokenizer)), kept)


def read_sentences(file: File, reading: Reading, tokenizer: Tokenizer) -> Iterator[str]:
    """Each sentence that is not blank, for a command that gives a row for each. A line is left as it was written."""
    if reading.sentences == "prose":  # a paragraph of plain text spans several records
        blocks = file.line_blocks(read_chunks(file, reading, tokenizer))
    else:
        blocks = (text for _, text, _ in read_records(file, reading))
    lines = (line for block in blocks for line in block.split("\n") if WORD.search(line))
    return (" ".join(line.split()) for line in lines) if reading.sentences == "document" else lines
