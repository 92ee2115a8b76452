"""Charts of a store, as PNG or SVG. Matplotlib is used without pyplot, so no window or global figure is made."""

import os
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter, PercentFormatter

from ngramdb.errors import ModelError, UsageError, at_least
from ngramdb.exchange.output import output_path
from ngramdb.kept.trend import trend
from ngramdb.query import followers, order_or_default, require_room_for_context
from ngramdb.search.patterns import search
from ngramdb.search.zipf import zipf_curve
from ngramdb.settings import AnyPath, log
from ngramdb.store.store import Store
from ngramdb.tokens.tokenizers import Sentence
from ngramdb.tokens.word_filter import WordFilter

KINDS = ("zipf", "top", "next", "trend")
MAX_BARS = 200
_USUAL_BARS = 20
_MOST_MARKED, _MOST_TICKS = 60, 24  # points of a trend
_LONGEST_LABEL = 40  # characters
_BASE_FONT = "DejaVu Sans"  # ships with Matplotlib
_COLOURS = ["#2563a8", "#d9730d", "#2e8b6a", "#b0396b", "#7057b8", "#6b7280"]
_DASHES = ["-", "--", ":"]  # one for each round of the colours, which is enough for the highest order
_STYLE: dict[Any, Any] = {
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


class _Curves(NamedTuple):
    title: str
    rows: list[tuple[str, list[tuple[int, int]]]]

    @property
    def height(self) -> float:
        return 5

    def draw(self, axes: Axes) -> None:
        for place, (name, points) in enumerate(self.rows):
            lap, colour = divmod(place, len(_COLOURS))
            marker = "o" if len(points) == 1 else ""
            axes.loglog(*zip(*points), label=name, color=_COLOURS[colour], linestyle=_DASHES[lap], marker=marker)
        axes.update_datalim([(1, 1), (10, 10)])  # so that even a tiny store's axes have two labels
        axes.autoscale_view()
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(EngFormatter(sep=""))
            axis.set_minor_formatter(NullFormatter())
        axes.set(xlabel="Rank", ylabel="Count")
        axes.grid()
        axes.legend(frameon=False, loc="upper right")


class _Bars(NamedTuple):
    title: str
    rows: list[tuple[str, float]]
    shares: bool

    @property
    def height(self) -> float:
        return 1.3 + 0.26 * len(self.rows)

    def draw(self, axes: Axes) -> None:
        labels, values = zip(*self.rows)
        bars = axes.barh(range(len(values)), [float(value) for value in values], color=_COLOURS[0], height=0.72)
        texts = [f"{100 * value:.3g}%" if self.shares else f"{value:,}" for value in values]
        axes.bar_label(bars, texts, padding=4, fontsize=9, color="#4b5563")
        axes.set_yticks(range(len(labels)), list(map(_label, labels)))
        axes.tick_params(axis="y", length=0)
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=not self.shares))
        axes.xaxis.set_major_formatter(PercentFormatter(1) if self.shares else EngFormatter(sep=""))
        axes.set(xlabel="Probability" if self.shares else "Count", ylim=(len(labels) - 0.4, -0.6))
        axes.margins(x=0.1)
        axes.grid(axis="x")


class _Trends(NamedTuple):
    title: str
    by: str
    values: list[Any]
    rows: list[tuple[str, list[float]]]  # each phrase, with its frequency for each value

    @property
    def height(self) -> float:
        return 5

    def draw(self, axes: Axes) -> None:
        """Numbers such as years lie on a scale. Other values are evenly spaced, and only some are labelled."""
        is_scale = all(isinstance(value, int | float) for value in self.values)
        places = self.values if is_scale else range(len(self.values))
        lines = []
        for place, (_, rates) in enumerate(self.rows):
            lap, colour = divmod(place, len(_COLOURS))
            marker = "o" if len(rates) <= _MOST_MARKED else ""
            lines += axes.plot(
                places, rates, color=_COLOURS[colour], linestyle=_DASHES[lap % 3], marker=marker, markersize=4
            )
        if is_scale:
            axes.xaxis.set_major_locator(MaxNLocator(integer=all(isinstance(value, int) for value in self.values)))
            axes.ticklabel_format(axis="x", style="plain", useOffset=False)
        else:
            step = len(self.values) // _MOST_TICKS + 1
            axes.set_xticks(places[::step], _short_labels(self.values)[::step], rotation=30, ha="right")
        axes.set(xlabel=_label(self.by), ylabel="Per million tokens")
        axes.set_ylim(bottom=0)
        axes.grid(axis="y")
        # Matplotlib may leave out a label that starts with an underscore, so the phrases are filled in afterwards.
        legend = axes.legend(lines, ["phrase"] * len(lines), frameon=False)
        for text, (phrase, _) in zip(legend.get_texts(), self.rows):
            text.set_text(_label(phrase))


def _short_labels(values: list[Any]) -> list[str]:
    """Paths lose the folder that they all share."""
    texts = list(map(str, values))
    shared = os.path.commonpath(list(map(os.path.dirname, texts))) if all(map(os.path.isabs, texts)) else ""
    return [_label(text.removeprefix(shared).lstrip(os.sep) if shared else text) for text in texts]


class Request(NamedTuple):
    kind: str | None
    order: int | None
    context: Sentence | None
    k: int
    phrases: Sequence[str]
    by: str | None
    wanted: WordFilter


def plot(store: Store, file: AnyPath, request: Request) -> None:
    format = Path(file).suffix.lower().removeprefix(".")
    if format not in ("png", "svg"):
        raise UsageError(f"{file}: a chart's name must end in .png or .svg")
    kind = request.kind or ("trend" if request.phrases else "zipf" if request.context is None else "next")
    chart = _chart(store, kind, request)
    texts = [chart.title, *(_label(label) for label, _ in chart.rows)]
    texts += [chart.by, *_short_labels(chart.values)] if isinstance(chart, _Trends) else []
    fonts = _fonts_for(texts, needed=format == "png")
    style = _STYLE | {"font.family": [*fonts, "sans-serif"]}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(8, chart.height))
        axes = figure.subplots()
        axes.set_title(chart.title)
        chart.draw(axes)
        with output_path(file, [store]) as path:
            figure.savefig(path, format=format, metadata={"Date": None}, bbox_inches="tight", pad_inches=0.15)


def _chart(store: Store, kind: str, request: Request) -> _Curves | _Bars | _Trends:
    _, order, context, k, phrases, by, wanted = request
    if kind not in KINDS:
        raise UsageError(f"there is no kind of chart {kind!r}. Choose one of {', '.join(KINDS)}")
    if (kind == "next") != (context is not None):
        raise UsageError("the chart `next` needs --context, and no other takes it")
    if not (kind == "trend") == bool(phrases) == (by is not None):
        raise UsageError("the chart `trend` needs some phrases and --by, and no other takes them")
    if kind in ("zipf", "trend") and k != _USUAL_BARS:
        raise UsageError(f"the chart `{kind}` has no bars. Leave out -k")
    if by is not None:
        if order is not None or wanted:
            raise UsageError("a trend shows just its phrases. Leave out --order, --words-only and --stopwords")
        return _trends(store, phrases, by)
    at_least(1, k=k)
    if k > MAX_BARS:
        raise UsageError(f"a chart has room for {MAX_BARS} bars, not {k}. Give a smaller -k")
    n, name = order_or_default(store, order), _label(store.path.name)
    chart: _Curves | _Bars
    if context is not None:
        require_room_for_context(n)
        given, total, words = followers(store, context, k, n, wanted)
        if not words:
            raise ModelError(f"{store.path}: nothing follows {given!r} in it. Try a shorter context")
        shares = [(follower.word, follower.probability) for follower in words]
        chart = _Bars(f"After “{_label(given)}” in {name} (seen {total:,} times)", shares, shares=True)
    elif kind == "top":
        matches = search(store, "* " * n, k, wanted)
        chart = _Bars(f"The commonest {n}-grams in {name}", [(row.ngram, row.count) for row in matches], shares=False)
    else:
        curves = [
            (f"{each}-grams", points) for each in range(1, n + 1) if (points := zipf_curve(store, each, True, wanted))
        ]
        chart = _Curves(f"Rank and frequency in {name}", curves)
    if not chart.rows:
        raise ModelError(f"{store.path}: it has no {n}-grams to draw. Ingest some text, or give another --order")
    return chart


def _trends(store: Store, phrases: Sequence[str], by: str) -> _Trends:
    points = [point for point in trend(store, phrases, by) if point.value is not None]
    if not points:
        raise ModelError(f"{store.path}: no document has a value for {by!r}. Choose another field with --by")
    rows = [
        (phrase, [point.per_million for point in its]) for phrase, its in groupby(points, lambda point: point.ngram)
    ]
    values = [point.value for point in points[: len(rows[0][1])]]
    return _Trends(f"Frequency by {_label(by)} in {_label(store.path.name)}", by, values, rows)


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
