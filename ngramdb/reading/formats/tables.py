"""Make records of the rows of a CSV or TSV file."""

from collections.abc import Iterator, Sequence

from ngramdb.reading.delimited import Dialect, Quoting, read_header, read_rows
from ngramdb.reading.fields import Record, locate_kept
from ngramdb.reading.files import File


def delimited_records(file: File, field: str, keep: Sequence[str], dialect: Dialect, rules: int) -> Iterator[Record]:
    """A row may be shorter than the header. Text beyond the header's last column is an error."""
    width, (position,) = read_header(file, dialect, [field])
    kept = read_header(file, dialect, keep, locate_kept).positions if keep else []
    blank = [] if dialect.quoting == Quoting.STRICT else [""]  # the cells of a blank line, which is no record
    # What edition 1 has counted must stay readable, but rows that are added to it are checked like any others.
    checks_short_rows = dialect.quoting in (Quoting.NONE, Quoting.WITHIN_LINES) and (rules > 1 or file.start > 0)
    for line, cells in read_rows(file, dialect):
        if len(cells) > width and any(cells[width:]):
            model = "header" if dialect.header_line else "first"
            way_out = f"Quote cells that hold {dialect.delimiter!r}"
            raise file.error(f"this row has {len(cells)} cells and the {model} {width}. {way_out}", line)
        if len(cells) < width and checks_short_rows and position and _closes_quote(cells[0]):
            raise file.error(
                "a quoted cell with a line break ends here, but this file is read with a row on each line. If it has "
                'grown, `remove` it and ingest it again. Otherwise quote each cell that holds a ", and double that "',
                line,
            )
        if cells and cells != blank:
            others = tuple(cells[place] if place < len(cells) else None for place in kept) if kept else ()
            yield line, cells[position] if position < len(cells) else "", others


def _closes_quote(cell: str) -> bool:
    return cell.endswith('"') and cell.count('"') % 2 == 1
