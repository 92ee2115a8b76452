"""The docs' examples, and the help."""

import doctest
import os
import re
import shlex
import subprocess
import sys

import pytest
import typer.main
from helpers import COMMAND, ROOT, SAM, select

from ngramdb.cli.main import app

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")])
TUTORIAL = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
COMMANDS = typer.main.get_command(app).commands


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert found
    return found


@pytest.fixture(autouse=True)
def _texts(write):
    for path in (ROOT / "scripts/sample.txt", ROOT / "LICENSE", *ROOT.glob("examples/*")):
        write(path.relative_to(ROOT), path.read_bytes())


def without_times(output):
    return re.sub(r" in [\d.]+ s$", "", output, flags=re.MULTILINE)


def run_command(command, cli):
    program, *arguments = shlex.split(command)
    if program == "ngramdb" and os.name == "posix":
        return cli(*arguments)
    command = re.sub("^ngramdb", lambda _: subprocess.list2cmdline(COMMAND), command)  # on Windows, this goes to cmd
    run = subprocess.run(command, shell=True, capture_output=True, encoding="utf-8")
    return run.returncode, run.stdout, run.stderr


def run_console(block, cli):
    """Each command must print what the page shows: its notices, and then its result."""
    for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, _, shown = example.partition("\n")
        status, out, err = run_command(command, cli)
        assert (status, without_times(err + out)) == (0, without_times(shown)), command


def run_python(block):
    assert "assert " in block
    exec(block, {})


def test_the_readmes_commands(cli):
    for block in blocks("README.md", "console"):
        run_console(block, cli)


def test_the_chinese_readme(cli):
    for block in blocks("README.zh.md", "console"):
        run_console(block, cli)
    run_python(*blocks("README.zh.md", "python"))
    decode, correct = (run_command(command, cli)[1] for command in blocks("README.zh.md", "sh")[-1].splitlines())
    assert "中国人民热爱和平" in decode
    assert "这是一个好主意" in correct


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_python_examples(page):
    for block in blocks(page, "python"):
        run_python(block)


def test_the_tutorial_from_top_to_bottom(cli):
    steps = iter(re.findall(r"```(\w*)\n(.*?)```", TUTORIAL, re.DOTALL))
    for language, block in steps:
        if language == "console":
            run_console(block, cli)
        elif language == "python":
            run_python(block)
        else:
            assert language == "sql"
            assert next(steps) == ("text", cli("sql", "sam.db", block).out)
    assert select("licence.db", "SELECT count FROM ngrams WHERE context = 'the' AND word = 'software'") == [(7,)]


@pytest.mark.posix("the recipes are written for its shell")
def test_the_recipes_from_top_to_bottom(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "kenlm", None)  # so that the recipe's stand-in does not outlast this test
    page = (ROOT / "docs/recipes.md").read_text(encoding="utf-8")
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "sh":  # its output is not shown
            assert [run_command(command, cli)[0] for command in block.splitlines()] == [0] * block.count("\n"), block
        elif language == "python":
            exec(block, {})
        else:
            run_console(block, cli)


def test_the_tutorials_arithmetic(store):
    database = store(SAM, order=2)
    rows = re.findall(r"^\| `(.+)` \| (\d+) \| (\d+) \| (\d+) / (\d+) \|$", TUTORIAL, re.MULTILINE)
    assert len(rows) == 4
    for bigram, count, context_count, above, below in rows:
        assert database.query(bigram)[2:] == (int(count), int(context_count), int(above) / int(below))


def test_the_sentence_that_the_architecture_follows():
    session = "\n".join(blocks("docs/architecture.md", "pycon"))
    results = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(session, {}, "architecture", None, 0))
    assert results.attempted
    assert not results.failed


def test_the_architecture_names_files_that_exist():
    names = re.findall(r"`([\w./]+(?:\.py|/))`", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"))
    folders = [ROOT, ROOT / "ngramdb", ROOT / "ngramdb/store"]
    assert names
    assert [name for name in names if not any((folder / name).exists() for folder in folders)] == []


def test_sql_recipes(store):
    store().ingest("scripts/sample.txt")
    for recipe in blocks("docs/schema.md", "sql")[0].split("\n\n"):
        assert select("test.db", recipe), recipe


MANUAL = [page.read_text(encoding="utf-8") for page in PAGES if page.parent.name == "docs"]
FLAG = re.compile(r"(?<![\w-])--?[a-z][a-z-]*")


def flags_of(name):
    options = (parameter for parameter in COMMANDS[name].params if parameter.param_type_name == "option")
    return [{*option.opts, *option.secondary_opts} for option in options]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_example_is_valid(name):
    program, verb, *arguments = shlex.split(COMMANDS[name].epilog.removeprefix("Example: "))
    assert (program, verb) == ("ngramdb", name)
    assert COMMANDS[name].make_context(name, arguments).args == []


@pytest.mark.parametrize("name", COMMANDS)
def test_each_option_is_explained_beside_its_command(name):
    pages = [page for page in MANUAL if re.search(rf"(`|ngramdb ){name}[` ]", page)]
    explained = set(FLAG.findall("".join(pages))) | {"--json", "--csv"}
    assert pages
    assert [flags for flags in flags_of(name) if not flags & explained] == []


def test_the_manual_shows_no_command_with_an_option_that_it_lacks():
    for name, arguments in re.findall(
        rf"(?:`|ngramdb )({'|'.join(COMMANDS)}) (?:[A-Z]|\w+\.)([^`\n|]*)", "".join(MANUAL)
    ):
        assert set(FLAG.findall(arguments)) <= set().union(*flags_of(name), {"--help"}), (name, arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, section in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if section:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert section in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_a_missing_argument_is_bad_usage(cli):
    assert cli("top").failed("Missing argument", status=2)


def test_a_query_loads_no_heavy_library(store):
    store(["a b"])
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "ngramdb", "query", "test.db", "a"], capture_output=True
    )
    assert run.returncode == 0
    assert not re.findall(rb"\| +(numpy|pyarrow|alembic|numba|xopen)\n", run.stderr)


def test_a_command_does_not_load_pandas(write):
    write("a.txt", "a b")
    command = [sys.executable, "-X", "importtime", "-m", "ngramdb", "ingest", "a.db", "a.txt"]
    imported = subprocess.run(command, check=True, capture_output=True).stderr
    assert b"pyarrow.lib" in imported
    assert b"pandas.core" not in imported
