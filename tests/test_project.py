"""The docs' examples, the help, the schema and old stores."""

import gzip
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import reference
import typer.main
from helpers import random_sentences, select, table

import ngramdb
from ngramdb.cli.main import app
from ngramdb.store.connection import APPLICATION_ID, REVISION
from ngramdb.store.schema import SNAPSHOT

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(app).commands


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert found
    return found


@pytest.fixture(autouse=True)
def _sample(write):
    write("scripts/sample.txt", (ROOT / "scripts/sample.txt").read_bytes())


def test_the_readmes_commands(cli):
    for example in "".join(blocks("README.md", "console")).split("$ ngramdb ")[1:]:
        command, _, output = example.partition("\n")
        assert cli(*shlex.split(command))[:2] == (0, output)


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_python_examples(page):
    for example in blocks(page, "python"):
        assert "assert " in example
        exec(example, {})


def test_sql_recipes(store):
    store().ingest("scripts/sample.txt")
    for recipe in blocks("docs/schema.md", "sql")[0].split("\n\n"):
        assert select("test.db", recipe), recipe


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example_and_is_documented_with_its_options(cli, name):
    docs = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert f"Example: ngramdb {name} " in cli(name, "--help").out
    assert f"`{name}" in docs
    for parameter in COMMANDS[name].params:
        flags = [flag for flag in (*parameter.opts, *parameter.secondary_opts) if flag.startswith("-")]
        assert not flags or any(flag in docs for flag in flags), flags


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_a_query_loads_no_heavy_library(store):
    store(["a b"])
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "ngramdb", "query", "test.db", "a"], capture_output=True
    )
    assert run.returncode == 0
    assert not re.findall(rb"\| +(numpy|pyarrow|sqlalchemy|alembic|numba)\n", run.stderr)


def test_new_stores_have_the_schema_of_the_migrations(store):
    assert runpy.run_path(ROOT / "scripts/dump_schema.py")["dump"]() == SNAPSHOT.read_text()
    store(["a"])
    assert select("test.db", "SELECT * FROM alembic_version, pragma_application_id") == [(REVISION, APPLICATION_ID)]


@pytest.mark.parametrize("packed", sorted((ROOT / "tests/stores").glob("*.db.gz")), ids=lambda path: path.name)
def test_a_store_of_each_format_opens_whole_and_takes_more(packed):
    """Each holds the sample text, ingested eight times with the default settings."""
    with gzip.open(packed) as source, open("old.db", "wb") as copy:
        shutil.copyfileobj(source, copy)
    sentences = [line.replace(".", " .").split() for line in Path("scripts/sample.txt").read_text().splitlines()]
    with ngramdb.open("old.db") as database:
        assert (database.check(), database.count("The cat"), len(database.sources())) == ([], 32, 8)
        database.remove("scripts/sample.txt")
        database.add(random_sentences(1))
        assert database.check() == []
    assert table("old.db") == reference.count(sentences * 7 + random_sentences(1), 3)
