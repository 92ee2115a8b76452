"""The routes. docs/page.md describes what each takes and gives."""

import csv
import io
import mimetypes
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from ngramdb.errors import ModelError, NgramdbError, StoreError, TooSlowError
from ngramdb.search.patterns import Match
from ngramdb.support.batching import batched
from ngramdb.support.spreadsheets import guarded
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

_STATUSES: dict[type, int] = {TooSlowError: 503, StoreError: 500, ModelError: 409}


def create_app(database: "Database", hosts: Hosts) -> FastAPI:
    # FastAPI's own documentation pages would load scripts from the internet.
    app = FastAPI(title="ngramdb", version=__version__, docs_url=None, redoc_url=None, openapi_url="/api/openapi.json")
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
    def zipf(markers: bool = True, words_only: bool = False) -> JSONResponse:
        """The rank-frequency curve of each order."""
        curve = partial(database.zipf, markers=markers, words_only=words_only)
        orders = range(1, database.settings.order + 1)
        return JSONResponse({"curves": [{"order": n, "points": curve(n)} for n in orders]})

    @app.get("/api/search")
    def search(pattern: str, k: HowMany = 20, skip: Skipped = 0, words_only: bool = False) -> JSONResponse:
        """The commonest n-grams that match a pattern, after the first `skip`."""
        return JSONResponse({"matches": _plain(list(database.search(pattern, skip + k, words_only=words_only))[skip:])})

    @app.get("/api/total")
    def total(pattern: str, words_only: bool = False) -> JSONResponse:
        """How many n-grams match a pattern."""
        return JSONResponse({"total": database.count_matches(pattern, words_only=words_only)})

    @app.get("/api/interpret")
    def interpret(pattern: str) -> JSONResponse:
        """The nearest pattern that the store could match."""
        return JSONResponse(_plain(database.interpret(pattern)))

    @app.get("/api/search.csv")
    def save_search(pattern: str, words_only: bool = False) -> StreamingResponse:
        """Every n-gram that matches a pattern."""
        return _download("matches.csv", Match._fields, database.search(pattern, None, words_only=words_only))

    @app.get("/api/followers")
    def followers(ngram: Text, k: HowMany = 20, back_off: bool = False, words_only: bool = False) -> JSONResponse:
        """The commonest words after some tokens. `back_off` drops the first tokens until something follows the rest."""
        tokens = WORD.findall(ngram)
        while back_off and tokens and not (found := database.followers(tokens, 1)).followers:
            tokens = found.context.split(" ")[1:]
        return JSONResponse(_plain(database.followers(tokens, k, words_only=words_only)))

    @app.get("/api/concordance")
    def concordance(phrase: str, k: HowMany = 20, sort: str | None = None) -> JSONResponse:
        """A phrase in its contexts."""
        return JSONResponse({"lines": _plain(database.concordance(phrase, k, sort=sort, width=_CONTEXT_WIDTH))})

    @app.get("/api/concordance.csv")
    def save_concordance(phrase: str, sort: str | None = None) -> StreamingResponse:
        """Every occurrence of a phrase."""
        lines = database.concordance(phrase, None, sort=sort, width=_CONTEXT_WIDTH)
        return _download("concordance.csv", ("left", "match", "right", "document"), lines)

    @app.get("/api/trend")
    def trend(phrase: str, by: str = "file") -> JSONResponse:
        """A phrase's frequency for each value of a kept field, or of `file` or `folder`."""
        return JSONResponse({"points": _plain(database.trend(phrase, by))})

    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and a browser then refuses a module
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _download(name: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> StreamingResponse:
    def blocks() -> Iterator[str]:
        yield "\ufeff"  # without this mark, Excel would not read the file as UTF-8
        for block in batched(chain([columns], rows), lambda row: 0, _ROWS_IN_A_BLOCK):
            text = io.StringIO()
            csv.writer(text).writerows(
                [guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in block
            )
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
