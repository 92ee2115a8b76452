"""The routes. docs/exploring.md describes what each takes and gives."""

import mimetypes
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from ngramdb.errors import ModelError, NgramdbError, StoreError, TooSlowError
from ngramdb.text.cleaning import clean
from ngramdb.text.markers import WORD
from ngramdb.version import __version__
from ngramdb.web.guard import Guard, Hosts, failure

if TYPE_CHECKING:
    from ngramdb.database import Database

MAX_TEXT = 2000  # characters

Text = Annotated[str, Query(max_length=MAX_TEXT)]
HowMany = Annotated[int, Query(ge=1, le=1000)]

_STATUSES: dict[type, int] = {TooSlowError: 503, StoreError: 500, ModelError: 409}


def create_app(database: "Database", hosts: Hosts) -> FastAPI:
    # FastAPI's own documentation pages would load scripts from the internet.
    app = FastAPI(title="ngramdb", version=__version__, docs_url=None, redoc_url=None, openapi_url="/api/openapi.json")
    app.add_middleware(Guard, hosts=hosts)
    for kind in (NgramdbError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _explain)

    @app.get("/api/suggest")
    async def suggest(text: Text = "", k: Annotated[int, Query(ge=1, le=50)] = 5) -> JSONResponse:
        """Completions of the word being typed, or next words."""
        # On the event loop itself: threads would only take turns at the GIL, and make every answer as late as the last.
        return JSONResponse(_plain(database.suggest(text, k)))

    @app.get("/api/surprise")
    def surprise(text: Text) -> JSONResponse:
        """Each token's surprisal in bits, a line at a time."""
        return JSONResponse(_plain(database.surprise(text)))

    @app.get("/api/stats")
    def stats() -> JSONResponse:
        """The store's settings and sizes, and a number that every commit changes."""
        return JSONResponse({"name": clean(database.path.name), "generation": database.generation, **database.stats()})

    @app.get("/api/zipf")
    def zipf() -> JSONResponse:
        """The rank-frequency curve of each order."""
        orders = range(1, database.settings.order + 1)
        return JSONResponse({"curves": [{"order": n, "points": database.zipf(n)} for n in orders]})

    @app.get("/api/search")
    def search(pattern: str, k: HowMany = 20) -> JSONResponse:
        """The commonest n-grams that match a pattern."""
        return JSONResponse({"matches": _plain(database.search(pattern, k))})

    @app.get("/api/followers")
    def followers(ngram: Text, k: HowMany = 20) -> JSONResponse:
        """The commonest words after some tokens, which have spaces between them."""
        return JSONResponse(_plain(database.followers(WORD.findall(ngram), k)))

    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and a browser then refuses a module
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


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
    return failure(_STATUSES.get(type(error), 400), clean(str(error)))
