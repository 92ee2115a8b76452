"""Charts of a store, as PNG or SVG. Matplotlib is used without pyplot, so no window or global figure is made."""

import os
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter, PercentFormatter

from ngramdb.errors import ModelError, UsageError, at_least
from ngramdb.exchange.output import output_path
from ngramdb.kept.occurrences import parse_phrase
from ngramdb.kept.selection import Selection
from ngramdb.kept.trend import trend
from ngramdb.query import followers, order_or_default, require_room_for_context
from ngramdb.search.patterns import search
from ngramdb.search.scope import Scope
from ngramdb.search.zipf import zipf_curve
from ngramdb.settings import AnyPath, log
from ngramdb.store.store import Store
from ngramdb.tokens.patterns import ANY_WORD, Pattern
from ngramdb.tokens.tokenizers import Sentence
from ngramdb.tokens.word_filter import EVERYTHING, WordFilter

KINDS = ("zipf", "top", "next", "trend")
MAX_BARS = 200
_USUAL_BARS = 20
_MOST_MARKED, _MOST_TICKS = 60, 24  # points of a trend
_LONGEST_LABEL = 40  # characters
_BASE_FONT = "DejaVu Sans"  # ships with Matplotlib
_COLOURS = ["#2563a8", "#d9730d", "#2e8b6a", "#b0396b", "#7057b8", "#6b7280"]
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(linestyle=["-", "--", ":"]) * cycler(color=_COLOURS),  # enough for the highest order
    "text.parse_math": False,  # a $ in a token is a dollar
    "svg.fonttype": "none",  # labels stay text, which can be searched and edited
    "svg.hashsalt": "ngramdb",  # the same chart is the same file
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9ca3af",
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlepad": 12,
    "grid.color": "#e5e7eb",
    "figure.constrained_layout.use": True,
    "savefig.dpi": 150,
}


def plot(
    scope: Scope,
    file: AnyPath,
    kind: str | None,
    order: int | None,
    context: Sentence | None,
    k: int,
    phrases: Sequence[str],
    by: str | None,
) -> None:
    store, selection, wanted, _ = scope
    format = Path(file).suffix.lower().removeprefix(".")
    kind = kind or ("trend" if phrases else "zipf" if context is None else "next")
    if format not in ("png", "svg"):
        raise UsageError(f"{file}: a chart's name must end in .png or .svg")
    if kind not in KINDS:
        raise UsageError(f"there is no kind of chart {kind!r}. Choose one of {', '.join(KINDS)}")
    if (kind == "next") != (context is not None):
        raise UsageError("the chart `next` needs --context, and no other takes it")
    if not (kind == "trend") == bool(phrases) == (by is not None):
        raise UsageError("the chart `trend` needs some phrases and --by, and no other takes them")
    if kind in ("zipf", "trend") and k != _USUAL_BARS:
        raise UsageError(f"the chart `{kind}` has no bars. Leave out -k")
    if kind == "trend" and (order is not None or wanted):
        raise UsageError("a trend shows just its phrases. Leave out --order, --words-only and --stopwords")
    at_least(1, k=k)
    if k > MAX_BARS:
        raise UsageError(f"a chart has room for {MAX_BARS} bars, not {k}. Give a smaller -k")

    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, n = Figure(figsize=(8, 5)), order_or_default(store, order)
        if by is not None:
            _draw_trends(figure.subplots(), store, phrases, by, selection)
        elif kind == "zipf":
            _draw_zipf(figure.subplots(), scope.counts(n), n, wanted)
        else:
            _draw_bars(figure, scope.counts(n), n, context, k, wanted)
        texts = figure.findobj(Text)
        fonts = _fonts_for((text.get_text() for text in texts), needed=format == "png")
        for text in texts:
            text.set_fontfamily([*fonts, "sans-serif"])
        with output_path(file, [store]) as path:
            figure.savefig(path, format=format, metadata={"Date": None}, bbox_inches="tight", pad_inches=0.15)


def _draw_zipf(axes: Axes, store: Store, n: int, wanted: WordFilter) -> None:
    for order in range(1, n + 1):
        if points := zipf_curve(store, order, True, wanted):
            axes.loglog(*zip(*points), label=f"{order}-grams", marker="o" if len(points) == 1 else "")
    if not axes.lines:
        raise _nothing_to_draw(store, n)
    axes.update_datalim([(1, 1), (10, 10)])  # so that even a tiny store's axes have two labels
    axes.autoscale_view()
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(EngFormatter(sep=""))
        axis.set_minor_formatter(NullFormatter())
    axes.set(xlabel="Rank", ylabel="Count")
    axes.grid()
    axes.legend(frameon=False, loc="upper right")
    axes.set_title(f"Rank and frequency in {_label(store.title)}")


def _draw_bars(figure: Figure, store: Store, n: int, context: Sentence | None, k: int, wanted: WordFilter) -> None:
    """The counts of the commonest n-grams, or the probabilities of the words after a context."""
    axes, name, shares = figure.subplots(), _label(store.title), context is not None
    if context is not None:
        require_room_for_context(n)
        given, total, words = followers(store, context, k, n, wanted)
        if not words:
            raise ModelError(f"{store.path}: nothing follows {given!r} in it. Try a shorter context")
        rows = [(follower.word, follower.probability) for follower in words]
        axes.set_title(f"After “{_label(given)}” in {name} (seen {total:,} times)")
    elif rows := [(match.ngram, match.count) for match in search(store, Pattern([ANY_WORD] * n, {}), wanted, k)]:
        axes.set_title(f"The commonest {n}-grams in {name}")
    else:
        raise _nothing_to_draw(store, n)
    figure.set_figheight(1.3 + 0.26 * len(rows))
    labels, values = zip(*rows)
    bars = axes.barh(range(len(values)), [float(value) for value in values], height=0.72)
    texts = [f"{100 * value:.3g}%" if shares else f"{value:,}" for value in values]
    axes.bar_label(bars, texts, padding=4, fontsize=9, color="#4b5563")
    axes.set_yticks(range(len(labels)), list(map(_label, labels)))
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=not shares))
    axes.xaxis.set_major_formatter(PercentFormatter(1) if shares else EngFormatter(sep=""))
    axes.set(xlabel="Probability" if shares else "Count", ylim=(len(labels) - 0.4, -0.6))
    axes.margins(x=0.1)
    axes.grid(axis="x")


def _nothing_to_draw(store: Store, n: int) -> ModelError:
    return ModelError(f"{store.path}: it has no {n}-grams to draw. Ingest some text, or give another --order")


def _draw_trends(axes: Axes, store: Store, phrases: Sequence[str], by: str, selection: Selection) -> None:
    """Numbers such as years lie on a scale. Other values are evenly spaced, and only some are labelled."""
    patterns = {phrase: parse_phrase(phrase, store.tokenizer) for phrase in phrases}
    points = [point for point in trend(store, patterns, by, EVERYTHING, selection) if point.value is not None]
    if not points:
        raise ModelError(f"{store.path}: no document has a value for {by!r}. Choose another field with --by")
    curves = [list(its) for _, its in groupby(points, lambda point: point.ngram)]
    values: list[Any] = [point.value for point in curves[0]]
    is_scale = all(isinstance(value, int | float) for value in values)
    places, marker = values if is_scale else range(len(values)), "o" if len(values) <= _MOST_MARKED else ""
    for curve in curves:
        axes.plot(places, [point.per_million for point in curve], marker=marker, markersize=4)
    if is_scale:
        axes.xaxis.set_major_locator(MaxNLocator(integer=all(isinstance(value, int) for value in values)))
        axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    else:
        step = len(values) // _MOST_TICKS + 1
        axes.set_xticks(places[::step], _short_labels(values)[::step], rotation=30, ha="right")
    axes.set(xlabel=_label(by), ylabel="Per million tokens")
    axes.set_ylim(bottom=0)
    axes.grid(axis="y")
    # Matplotlib may leave out a label that starts with an underscore, so the phrases are filled in afterwards.
    legend = axes.legend(axes.lines, ["phrase"] * len(curves), frameon=False)
    for text, curve in zip(legend.get_texts(), curves):
        text.set_text(_label(curve[0].ngram))
    axes.set_title(f"Frequency by {_label(by)} in {_label(selection.title_in(store))}")


def _short_labels(values: list[Any]) -> list[str]:
    """Paths lose the folder that they all share."""
    texts = list(map(str, values))
    shared = os.path.commonpath(list(map(os.path.dirname, texts))) if all(map(os.path.isabs, texts)) else ""
    return [_label(text.removeprefix(shared).lstrip(os.sep) if shared else text) for text in texts]


def _label(text: str) -> str:
    text = re.sub("[\0-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)  # XML cannot hold these
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def _fonts_for(texts: Iterable[str], needed: bool) -> list[str]:
    """Installed families that between them have every character. An SVG's viewer may well bring its own."""
    missing = set(map(ord, "".join(texts))) - _characters(_BASE_FONT)
    families = [_BASE_FONT]
    for family in _installed_families() if missing else ():
        if found := missing & _characters(family):
            families.append(family)
            if not (missing := missing - found):
                break
    if missing and needed:
        log.warning(
            "No installed font has %s, so the chart shows boxes. Install one (for Chinese, Noto Sans CJK), or use .svg",
            " ".join(map(chr, sorted(missing)[:5])),
        )
    return families


def _installed_families() -> list[str]:
    manager = font_manager.fontManager
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError):
            manager.addfont(path)  # Matplotlib's cache misses fonts installed after it was made
    names = {font.name for font in manager.ttflist if "lastresort" not in font.name.lower().replace(" ", "")}
    return sorted(names, key=lambda name: ("Sans" not in name, "Mono" in name, not name.endswith(" SC"), name))


def _characters(family: str) -> set[int]:
    try:
        path = font_manager.findfont(font_manager.FontProperties(family=[family]), fallback_to_default=False)
        return set(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError, ValueError):
        return set()
