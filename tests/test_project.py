"""The docs' examples, and the help."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from helpers import select

from ngramdb.cli.main import app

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
        assert not flags or any(re.search(rf"(?<![\w-]){flag}(?![\w-])", docs) for flag in flags), flags


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_a_missing_argument_is_bad_usage(cli):
    assert cli("top").failed("Missing argument", status=2)


def test_a_query_loads_no_heavy_library(store):
    store(["a b"])
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "ngramdb", "query", "test.db", "a"], capture_output=True
    )
    assert run.returncode == 0
    assert not re.findall(rb"\| +(numpy|pyarrow|alembic|numba)\n", run.stderr)
