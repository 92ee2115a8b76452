"""The routes. docs/exploring.md describes what each takes and gives."""

import mimetypes
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from ngramdb.errors import ModelError, NgramdbError, StoreError
from ngramdb.search import overview, patterns
from ngramdb.store import queries
from ngramdb.store.store import Store
from ngramdb.store.timed import TooSlowError
from ngramdb.text.markers import WORD
from ngramdb.version import __version__
from ngramdb.web.guard import Guard, Hosts, failure
from ngramdb.web.writing import Assistant, current_generation

MAX_TEXT = 2000  # characters

Text = Annotated[str, Query(max_length=MAX_TEXT)]
Rows = Annotated[int, Query(ge=1, le=1000)]

_STATUSES: dict[type, int] = {TooSlowError: 503, StoreError: 500, ModelError: 409}


def create_app(store: Store, hosts: Hosts) -> FastAPI:
    # FastAPI's own documentation pages would load scripts from the internet.
    app = FastAPI(title="ngramdb", version=__version__, docs_url=None, redoc_url=None, openapi_url="/api/openapi.json")
    app.add_middleware(Guard, hosts=hosts)
    for kind in (NgramdbError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _explain)
    assistant = Assistant(store)

    @lru_cache(1)
    def curves(generation: int) -> list[dict[str, Any]]:
        return [{"order": n, "points": overview.zipf_curve(store, n)} for n in range(1, store.settings.order + 1)]

    @app.get("/api/suggest")
    async def suggest(text: Text = "", k: Annotated[int, Query(ge=1, le=50)] = 5) -> JSONResponse:
        """Completions of the word being typed, or next words."""
        # On the event loop itself: threads would only take turns at the GIL, and make every answer as late as the last.
        return JSONResponse(assistant.suggest(text, k))

    @app.get("/api/surprise")
    def surprise(text: Text) -> JSONResponse:
        """Each token's surprisal in bits, a line at a time."""
        return JSONResponse(assistant.surprise(text))

    @app.get("/api/stats")
    def stats() -> JSONResponse:
        """The store's settings and sizes, and a number that every commit changes."""
        name = store.path.name.encode(errors="replace").decode()
        return JSONResponse({"name": name, "generation": current_generation(store), **queries.stats(store)})

    @app.get("/api/zipf")
    def zipf() -> JSONResponse:
        """The rank-frequency curve of each order."""
        return JSONResponse({"curves": curves(current_generation(store))})

    @app.get("/api/search")
    def search(pattern: str, k: Rows = 20) -> JSONResponse:
        """The commonest n-grams that match a pattern."""
        return JSONResponse({"matches": [match._asdict() for match in patterns.search(store, pattern, k)]})

    @app.get("/api/followers")
    def followers(ngram: Text, k: Rows = 20) -> JSONResponse:
        """The commonest words after some tokens, which have spaces between them."""
        found = overview.followers(store, store.tokenizer.ready(WORD.findall(ngram)), k)
        return JSONResponse(found._asdict() | {"followers": [follower._asdict() for follower in found.followers]})

    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and a browser then refuses a module
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


async def _explain(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        return failure(400, "; ".join(f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors()))
    if isinstance(error, HTTPException):
        return failure(error.status_code, error.detail)
    return failure(_STATUSES.get(type(error), 400), str(error).encode(errors="replace").decode())
