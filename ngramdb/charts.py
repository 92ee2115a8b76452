"""Charts of a store, as PNG or SVG. Matplotlib is used without pyplot, so no window or global figure is made."""

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter, PercentFormatter

from ngramdb.errors import ModelError, UsageError, at_least
from ngramdb.exchange.output import output_path
from ngramdb.query import followers, order_or_default
from ngramdb.search.patterns import commonest
from ngramdb.search.zipf import zipf_curve
from ngramdb.settings import AnyPath, log
from ngramdb.store.store import Store
from ngramdb.text.tokenizers import Sentence

KINDS = ("zipf", "top", "next")
MAX_BARS = 200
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


def plot(store: Store, file: AnyPath, kind: str | None, order: int | None, context: Sentence | None, k: int) -> None:
    format = Path(file).suffix.lower().removeprefix(".")
    if format not in ("png", "svg"):
        raise UsageError(f"{file}: a chart's name must end in .png or .svg")
    chart = _chart(store, kind or ("zipf" if context is None else "next"), order, context, k)
    fonts = _fonts_for([chart.title, *(_label(label) for label, _ in chart.rows)], needed=format == "png")
    style = _STYLE | {"font.family": [*fonts, "sans-serif"]}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(8, chart.height))
        axes = figure.subplots()
        axes.set_title(chart.title)
        chart.draw(axes)
        with output_path(file, [store]) as path:
            figure.savefig(path, format=format, metadata={"Date": None}, bbox_inches="tight", pad_inches=0.15)


def _chart(store: Store, kind: str, order: int | None, context: Sentence | None, k: int) -> _Curves | _Bars:
    if kind not in KINDS:
        raise UsageError(f"there is no kind of chart {kind!r}. Choose one of {', '.join(KINDS)}")
    if (kind == "next") != (context is not None):
        raise UsageError("the chart `next` needs --context, and no other takes it")
    at_least(1, k=k)
    if k > MAX_BARS:
        raise UsageError(f"a chart has room for {MAX_BARS} bars, not {k}. Give a smaller -k")
    n, name = order_or_default(store, order), _label(store.path.name)
    chart: _Curves | _Bars
    if context is not None:
        given, total, words = followers(store, context, k, n)
        if not words:
            raise ModelError(f"{store.path}: nothing follows {given!r} in it. Try a shorter context")
        shares = [(follower.word, follower.probability) for follower in words]
        chart = _Bars(f"After “{_label(given)}” in {name} (seen {total:,} times)", shares, shares=True)
    elif kind == "top":
        chart = _Bars(f"The commonest {n}-grams in {name}", list(commonest(store, n, k)), shares=False)
    else:
        curves = [(f"{each}-grams", points) for each in range(1, n + 1) if (points := zipf_curve(store, each))]
        chart = _Curves(f"Rank and frequency in {name}", curves)
    if not chart.rows:
        raise ModelError(f"{store.path}: it has no {n}-grams to draw. Ingest some text, or give another --order")
    return chart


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
