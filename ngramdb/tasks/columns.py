"""Read files of tab-separated columns that have no header: pairs of words, and candidates to rerank."""

import math
from collections.abc import Iterator

from ngramdb.reading.delimited import Dialect, Quoting, Row, read_rows
from ngramdb.reading.files import File
from ngramdb.tasks.rerank.ranking import Candidate
from ngramdb.tokens.markers import WORD

# People type these files, so quotes are usually text. Only a spreadsheet would quote every cell of a row.
_DIALECT = Dialect("\t", Quoting.WHOLE_ROWS, header_line=0)


def _rows(file: File) -> Iterator[Row]:
    """The rows that are not blank."""
    return ((number, cells) for number, cells in read_rows(file, _DIALECT) if any(map(WORD.search, cells)))


def read_pairs(file: File) -> Iterator[tuple[str, str]]:
    """Further columns, such as people's ratings, are ignored."""
    for number, cells in _rows(file):
        if len(cells) < 2 or not all(cells[:2]):
            raise file.error("there is no pair here. Write two words with a tab between them", number)
        yield cells[0], cells[1]


def read_candidates(file: File, grouped: bool, scored: bool) -> Iterator[Candidate]:
    """Each row is a text, with its group before it if `grouped`, and its outside score after it if `scored`."""
    layout = ["GROUP"] * grouped + ["TEXT"] + ["SCORE"] * scored
    text_column = layout.index("TEXT")
    finished: set[str | None] = set()
    current = None
    for number, cells in _rows(file):
        if len(cells) != len(layout) or not cells[text_column]:
            raise file.error(
                f"write {'<tab>'.join(layout)}, with no header. --grouped adds the first column and --weight the last",
                number,
            )
        group = cells[0] if grouped else None
        if group != current:
            finished.add(current)
            current = group
            if group in finished:
                raise file.error(f"the group {group!r} was here before. Sort the lines by group", number)
        try:
            outside = float(cells[-1]) if scored else 0.0
        except ValueError:
            outside = math.nan
        if not math.isfinite(outside):
            raise file.error(f"the score {cells[-1][:40]!r} is not a number. Write it like -12.5", number)
        yield Candidate(cells[text_column], outside, group)
