"""The routes. docs/page.md describes what each takes and gives."""

import csv
import io
import mimetypes
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Depends, FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from ngramdb.errors import ModelError, NgramdbError, StoreError, TooSlowError
from ngramdb.kept.concordance import Line
from ngramdb.kept.trend import Point
from ngramdb.query import Follower
from ngramdb.search.patterns import Match
from ngramdb.settings import MAX_COUNT
from ngramdb.support.batching import batched
from ngramdb.support.spreadsheets import as_cell
from ngramdb.tokens.cleaning import clean
from ngramdb.tokens.markers import WORD
from ngramdb.version import __version__
from ngramdb.web.guard import Guard, Hosts, failure

if TYPE_CHECKING:
    from ngramdb.database import Database

MAX_TEXT = 2000  # characters
_CONTEXT_WIDTH = 60
_ROWS_IN_A_BLOCK = 1000

Text = Annotated[str, Query(max_length=MAX_TEXT)]
HowMany = Annotated[int, Query(ge=1, le=1000)]
Skipped = Annotated[int, Query(ge=0, le=100_000)]


def _filters(
    words_only: bool = False, where: Annotated[list[str] | None, Query(max_length=20)] = None
) -> dict[str, Any]:
    return locals()


def _matching(filters: Annotated[dict[str, Any], Depends(_filters)], ignore_case: bool = False) -> dict[str, Any]:
    return filters | {"ignore_case": ignore_case}


Filters = Annotated[dict[str, Any], Depends(_filters)]
Matching = Annotated[dict[str, Any], Depends(_matching)]

_STATUSES: dict[type, int] = {TooSlowError: 503, StoreError: 500, ModelError: 409}


def create_app(database: "Database", hosts: Hosts) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        database.close()  # to delete the counts of any filters, since a signal may now end the process abruptly

    # FastAPI's own documentation pages would load scripts from the internet.
    app = FastAPI(
        title="ngramdb",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        openapi_url="/api/openapi.json",
        lifespan=lifespan,
    )
    app.add_middleware(Guard, hosts=hosts)
    for kind in (NgramdbError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _explain)

    @app.get("/api/suggest")
    async def suggest(text: Text = "", k: Annotated[int, Query(ge=1, le=50)] = 5, prose: bool = False) -> JSONResponse:
        """Completions of the word being typed, or next words."""
        # On the event loop itself: threads would only take turns at the GIL, and make every answer as late as the last.
        return JSONResponse(_plain(database.suggest(text, k, prose=prose)))

    @app.get("/api/surprise")
    def surprise(text: Text, prose: bool = False) -> JSONResponse:
        """Each token's surprisal in bits, a sentence at a time."""
        return JSONResponse(_plain(database.surprise(text, prose=prose)))

    @app.get("/api/stats")
    def stats() -> JSONResponse:
        """The store's settings and sizes, and a number that every commit changes."""
        known = {"name": clean(database.path.name), "generation": database.generation, "fields": database.kept_fields()}
        return JSONResponse(known | database.stats())

    @app.get("/api/zipf")
    def zipf(filters: Filters, markers: bool = True) -> JSONResponse:
        """The rank-frequency curve of each order."""
        orders = range(1, database.settings.order + 1)
        curves = [{"order": n, "points": database.zipf(n, markers=markers, **filters)} for n in orders]
        return JSONResponse({"curves": curves})

    @app.get("/api/search")
    def search(pattern: str, matching: Matching, k: HowMany = 20, skip: Skipped = 0) -> JSONResponse:
        """The commonest n-grams that match a pattern, after the first `skip`."""
        return JSONResponse({"matches": _plain(list(database.search(pattern, skip + k, **matching))[skip:])})

    @app.get("/api/total")
    def total(pattern: str, matching: Matching) -> JSONResponse:
        """How many n-grams match a pattern."""
        return JSONResponse({"total": database.count_matches(pattern, **matching)})

    @app.get("/api/interpret")
    def interpret(pattern: str) -> JSONResponse:
        """The nearest pattern that the store could match."""
        return JSONResponse(_plain(database.interpret(pattern)))

    @app.get("/api/search.csv")
    def save_search(pattern: str, matching: Matching) -> StreamingResponse:
        """Every n-gram that matches a pattern."""
        return _download("matches.csv", Match._fields, database.search(pattern, None, **matching))

    @app.get("/api/followers")
    def followers(
        ngram: Text, filters: Filters, k: HowMany = 20, skip: Skipped = 0, back_off: bool = False
    ) -> JSONResponse:
        """The commonest words after some tokens. `back_off` drops the first tokens until something follows the rest."""
        tokens = WORD.findall(ngram)
        while back_off and tokens and not (found := database.followers(tokens, 1, where=filters["where"])).followers:
            tokens = found.context.split(" ")[1:]
        found = database.followers(tokens, skip + k, **filters)
        return JSONResponse(_plain(found._replace(followers=found.followers[skip:])))

    @app.get("/api/followers/total")
    def total_followers(ngram: Text, filters: Filters) -> JSONResponse:
        """How many different words follow some tokens."""
        return JSONResponse({"total": len(database.followers(WORD.findall(ngram), MAX_COUNT, **filters).followers)})

    @app.get("/api/followers.csv")
    def save_followers(ngram: Text, filters: Filters) -> StreamingResponse:
        """Every word that follows some tokens."""
        found = database.followers(WORD.findall(ngram), MAX_COUNT, **filters)
        return _download("followers.csv", Follower._fields, found.followers)

    @app.get("/api/concordance")
    def concordance(
        phrase: str, matching: Matching, k: HowMany = 20, skip: Skipped = 0, sort: str | None = None
    ) -> JSONResponse:
        """A phrase in its contexts."""
        lines = database.concordance(phrase, skip + k, sort=sort, width=_CONTEXT_WIDTH, **matching)
        return JSONResponse({"lines": _plain(list(lines)[skip:])})

    @app.get("/api/concordance.csv")
    def save_concordance(phrase: str, matching: Matching, sort: str | None = None) -> StreamingResponse:
        """Every occurrence of a phrase."""
        lines = database.concordance(phrase, None, sort=sort, width=_CONTEXT_WIDTH, **matching)
        return _download("concordance.csv", Line._fields, lines)

    @app.get("/api/trend")
    def trend(phrase: str, matching: Matching, by: str = "file") -> JSONResponse:
        """A phrase's frequency for each value of a kept field, or of `file` or `folder`."""
        return JSONResponse({"points": _plain(database.trend(phrase, by, **matching))})

    @app.get("/api/trend.csv")
    def save_trend(phrase: str, matching: Matching, by: str = "file") -> StreamingResponse:
        """The same, for a spreadsheet."""
        return _download("trend.csv", Point._fields, database.trend(phrase, by, **matching))

    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and a browser then refuses a module
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _download(name: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> StreamingResponse:
    def blocks() -> Iterator[str]:
        yield "\ufeff"  # without this mark, Excel would not read the file as UTF-8
        for block in batched(chain([columns], rows), lambda row: 0, _ROWS_IN_A_BLOCK):
            text = io.StringIO()
            csv.writer(text).writerows(map(as_cell, row) for row in block)
            yield text.getvalue()

    return StreamingResponse(
        blocks(), media_type="text/csv", headers={"content-disposition": f"attachment; filename={name}"}
    )


def _plain(result: Any) -> Any:
    """Turn the API's named tuples into dictionaries, so that their names reach the JSON."""
    if isinstance(result, list):
        return list(map(_plain, result))
    return {name: _plain(value) for name, value in result._asdict().items()} if hasattr(result, "_asdict") else result


async def _explain(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        return failure(400, "; ".join(f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors()))
    if isinstance(error, HTTPException):
        return failure(error.status_code, error.detail)
    return failure(
        next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400), clean(str(error))
    )
