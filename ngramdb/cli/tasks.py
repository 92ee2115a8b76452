"""Commands that put the model to work."""

from contextlib import ExitStack
from typing import Annotated

from typer import Argument, Option

import ngramdb
from ngramdb.cli.app import command
from ngramdb.cli.model_options import OpenModel
from ngramdb.cli.options import Encoding, InputFile, ModelOrder, ModelSmoothing, OpenStore, Reading, files, read_lines
from ngramdb.cli.output import Show
from ngramdb.errors import UsageError

GROUP = "Put the model to work"


@command(GROUP, "correct corpus.db draft.txt")
def correct(
    database: OpenStore,
    reading: Reading,
    show: Show,
    file: InputFile = "-",
    caution: Annotated[float, Option(help="Each unit asks for ten times the evidence; below 0 is bolder.")] = 0,
    smoothing: ModelSmoothing = None,
) -> None:
    """Correct spelling and Chinese homophones in context, keeping case, spacing and punctuation."""
    from ngramdb.tasks.correct.corrector import Correction

    rows = database.correct(read_lines(file, reading, database.tokenizer), caution=caution, smoothing=smoothing)
    if show.is_table:
        show(("corrected", "changes"), ((row.corrected, ", ".join(map(" → ".join, row.changes))) for row in rows))
    else:
        show(Correction._fields, rows)


@command(GROUP, "rerank corpus.db hypotheses.txt --grouped --weight 0.5")
def rerank(
    database: OpenStore,
    reading: Reading,
    show: Show,
    file: InputFile = "-",
    grouped: Annotated[bool, Option("--grouped", help="Each line starts with its group and a tab.")] = False,
    weight: Annotated[
        float | None, Option(help="Each line ends with a tab and an outside score; add it, times this.")
    ] = None,
    class_weight: Annotated[float, Option(help="The weight of word classes; 0 uses the model alone.")] = 0.5,
    length_power: Annotated[float, Option(help="Divide by the length to this power; 0 leaves the total.")] = 1,
    k: Annotated[int | None, Option("-k", min=1, help="Show only the best so many of each group.")] = None,
    smoothing: ModelSmoothing = None,
) -> None:
    """Order candidate sentences, the most fluent first."""
    from ngramdb.reading.files import named_file
    from ngramdb.tasks.columns import read_candidates
    from ngramdb.tasks.rerank.ranking import Ranked

    scored = weight is not None
    is_plain = reading["format"] in (None, "text", "tsv") and reading["sentences"] in (None, "line")
    is_plain &= (reading["column"], reading["field"], reading["language"]) == (None, None, "en")
    if (grouped or scored) and not is_plain:
        raise UsageError("--grouped and --weight fix what a line holds. It can only be given an --encoding")
    unused = {"group": not grouped, "outside": not scored}
    columns = [name for name in Ranked._fields if not unused.get(name)]
    candidates = (
        read_candidates(named_file(file, reading["encoding"]), grouped, scored)
        if grouped or scored
        else read_lines(file, reading, database.tokenizer)
    )
    ranked = database.rerank(
        candidates, weight=weight or 0, class_weight=class_weight, length_power=length_power, smoothing=smoothing
    )
    rows = (row for row in ranked if not k or row.rank <= k)
    show(columns, ([getattr(row, name) for name in columns] for row in rows))


@command(GROUP, "decode corpus.db alternatives.txt")
def decode(
    model: OpenModel,
    reading: Reading,
    show: Show,
    file: InputFile = "-",
    pinyin: Annotated[bool, Option("--pinyin", help="Each line is pinyin, to be turned into characters.")] = False,
) -> None:
    """The best sentence through alternatives, with optional weights: I {sea|see:2} you."""
    from ngramdb.reading.files import named_file
    from ngramdb.tasks.decode.decoding import Decoding

    rows = ngramdb.decode(model, read_lines(file, reading, model.tokenizer), named_file(file).label, pinyin=pinyin)
    show(Decoding._fields, rows)


@command(GROUP, "classify disputed.txt hamilton.db madison.db")
def classify(
    file: Annotated[str, Argument(metavar="FILE", help="A text on each line; - is standard input.")],
    dbs: Annotated[list[str], files("DB...", "A store for each label, which is its file's stem.")],
    reading: Reading,
    show: Show,
    evidence: Annotated[int, Option(help="How many of the deciding n-grams to show.")] = 5,
    order: ModelOrder = None,
) -> None:
    """Which store each line is most like: its author, sentiment or language."""
    from ngramdb.tasks.classify import Classification

    with ExitStack() as stack:
        stores = [stack.enter_context(ngramdb.open(db)) for db in dbs]
        rows = ngramdb.classify(read_lines(file, reading, stores[0].tokenizer), stores, order=order, evidence=evidence)
        show(Classification._fields, rows)


@command(GROUP, "tag treebank.db sentences.txt")
def tag(
    db: Annotated[str, Argument(metavar="DB", help="A store of word/TAG text, made with --tokenizer whitespace.")],
    reading: Reading,
    show: Show,
    file: InputFile = "-",
) -> None:
    """Tag the words of tokenized sentences with their parts of speech."""
    with ngramdb.open(db) as database:
        rows = database.tag(read_lines(file, reading, database.tokenizer))
        if show.is_table:
            show(["tagged"], ([" ".join(map("/".join, zip(*row)))] for row in rows))
        else:
            show(("words", "tags"), rows)


@command(GROUP, "similar corpus.db king -k 5")
def similar(
    database: OpenStore,
    show: Show,
    word: Annotated[str | None, Argument(metavar="[WORD]", help="The word whose neighbours to find.")] = None,
    pairs: Annotated[str | None, Option(help="Score this file's tab-separated pairs of words instead.")] = None,
    window: Annotated[int | None, Option(help="For pairs, how far a context reaches. By default, order - 1.")] = None,
    k: Annotated[int | None, Option("-k", help="How many neighbours to show. By default, 10.")] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Words that are used in like contexts."""
    from ngramdb.reading.files import named_file
    from ngramdb.tasks.columns import read_pairs

    if word is not None and pairs is None and window is None and encoding == "utf-8":
        show(("word", "score"), database.similar(word, 10 if k is None else k))
    elif word is None and pairs is not None and k is None:
        rows = database.similarities(read_pairs(named_file(pairs, encoding)), window=window)
        show(("word", "other", "score"), rows)
    else:
        raise UsageError("give either a WORD and perhaps -k, or --pairs FILE and perhaps --window and --encoding")
