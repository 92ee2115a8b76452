"""What differs on Windows and macOS. Where another system can stand in, it does."""

import ast
import os
import subprocess
import sys
import threading
import time
import types
from contextlib import closing
from pathlib import Path

import pytest
import reference
from helpers import COMMAND, ROOT, SAM, files, random_sentences, split, table

import ngramdb
from ngramdb.ledger import digests
from ngramdb.store.connect import connect_writer
from ngramdb.support import syncing, windows


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, **options)


def holds(lines):
    return table("test.db") == reference.count(split(lines), 3)


def has_default_width(call):
    """Whether a call leaves the width of its integers to NumPy, whose version 1 gives them 32 bits on Windows."""
    name, is_numpys = call.func.attr, ast.unparse(call.func.value) == "np"
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    if (is_numpys or name == "astype") and "int" in map(ast.unparse, [*call.args, *keywords.values()]):
        return True
    place_of_type = {"arange": 3, "array": 1, "full": 2}.get(name) if is_numpys else None
    needs_type = name == "cumsum" or (place_of_type and len(call.args) <= place_of_type)
    return bool(needs_type) and not {"dtype", "out"} & keywords.keys()


def test_no_array_has_the_default_integer_width():
    assert has_default_width(ast.parse("np.arange(3)", mode="eval").body)
    found = [
        f"{path.name}:{node.lineno}"
        for path in (ROOT / "ngramdb").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and has_default_width(node)
    ]
    assert found == []


def test_keys_of_over_32_bits_are_added_to_a_store(store):
    sentences = random_sentences(1, 1000, vocabulary=3000, longest=30)
    database = store(sentences[:500], order=5)
    database.add(sentences[500:])
    assert table("test.db") == reference.count(sentences, 5)
    assert database.check() == []


# The command line


def test_arguments_reach_a_command_as_typed(write):
    write("corpus/a.txt", "sing ~ %OS% $HOME")
    write("corpus/notes.md", "left out")
    write("nothing", "")
    write("other.md", "")
    assert run("ingest", "test.db", "corpus", "--exclude", "*.md", "--tokenizer", "whitespace").returncode == 0
    assert holds(["sing ~ %OS% $HOME"])
    assert run("search", "test.db", "*ing", "--csv").stdout.split(b"\n")[1].startswith(b"sing,1,")
    assert run("query", "test.db", "~", "%OS%", "$HOME", "--csv").stdout.endswith(b"\n~ %OS%,$HOME,1,1,1.0\n")


def test_wildcards_in_lists_of_files_are_expanded_where_the_shell_does_not(cli, write, monkeypatch):
    monkeypatch.setattr(windows, "ON_WINDOWS", True)
    for name in ("corpus [1]/a.txt", "corpus [1]/b.txt", "corpus [1]/c.md", "corpus 1/d.txt"):
        write(name, Path(name).stem)
    assert cli("ingest", "test.db", os.path.join("corpus [1]", "*.txt")).status == 0
    assert holds(["a", "b"])
    assert cli("remove", "test.db", os.path.join("corpus [1]", "a.tx?")).status == 0
    assert cli("ingest", "test.db", "*.nosuch").failed("*.nosuch")
    assert cli("merge", "all.db", "t*.db").status == 0
    assert table("all.db") == table("test.db") == reference.count([["b"]], 3)


@pytest.mark.windows("only it ignores case in a pattern, and has two kinds of slash")
@pytest.mark.parametrize("pattern", ["old\\*", "OLD/*", ".\\corpus\\old\\", "{}\\corpus\\old\\*", "n.txt"])
def test_patterns_as_on_windows(cli, write, pattern):
    write("corpus/A.TXT", "a")
    write("corpus/old/N.TXT", "n")
    assert cli("ingest", "test.db", "corpus", "--exclude", pattern.format(os.getcwd())).status == 0
    assert cli("ingest", "test.db", "corpus\\*.txt").status == 0
    assert holds(["a"])


@pytest.mark.parametrize("pattern", ["caf\u00e9*", "./corpus/caf\u00e9.txt"])
def test_a_pattern_matches_a_decomposed_name(store, write, pattern):
    write("corpus/cafe\u0301.txt", "left out")
    write("corpus/a.txt", "a")
    store().ingest("corpus", exclude=pattern)
    assert holds(["a"])


def test_redirected_output_is_utf8_with_plain_line_ends(store, write):
    store(["猫"]).close()
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "猫.txt".encode() in run("ingest", "test.db", "猫.txt", env=narrow).stderr
    assert run("query", "test.db", "猫", "--csv", env=narrow).stdout.endswith("\n,猫,1,2,0.5\n".encode())


@pytest.mark.parametrize("command", [["top", "--all"], ["top"], ["export", "-", "--format", "counts"]])
def test_a_closed_pipe_ends_a_command_quietly(store, command):
    store(random_sentences(1, 2000, vocabulary=3000), tokenizer="whitespace").close()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, command[0], "test.db", *command[1:]], **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@pytest.mark.parametrize("command", [["export", "--format", "csv"], ["export", "--format", "arpa"], ["freeze"]])
def test_an_output_to_the_null_device(store, cli, command):
    store(SAM).close()
    assert cli(command[0], "test.db", os.devnull.upper() if os.name == "nt" else os.devnull, *command[1:]).status == 0
    assert files() == {"test.db"}


# One file under several names


@pytest.fixture(params=["a link", "letter case", "a long path"])
def respelled(request):
    """respelled(name) is another path to the same file in the folder `corpus`."""

    def through_link(name):  # the counted path now goes through a link, as it might through a second drive letter
        if not os.path.islink("corpus"):
            os.rename("corpus", "moved")
            os.symlink("moved", "corpus")
        return name.replace("corpus", "moved")

    if (request.param == "a link") != (os.name == "posix"):
        pytest.skip("this system has no such spelling")
    spellings = {"letter case": str.upper, "a long path": lambda name: "\\\\?\\" + os.path.abspath(name)}
    return spellings.get(request.param, through_link)


@pytest.mark.parametrize("keep_text", [False, True])
def test_a_file_that_has_grown_under_another_spelling(store, write, respelled, keep_text):
    database = store(keep_text=keep_text)
    database.ingest(write("corpus/a.txt", "the first line is long enough\n"))
    write("corpus/a.txt", "the first line is long enough\nsecond\n")
    database.ingest(respelled("corpus/a.txt"))
    assert holds(["the first line is long enough", "second"])
    write("corpus/a.txt", "other text\n")
    with pytest.raises(ngramdb.InputError, match="other content"):
        database.ingest("corpus/a.txt")
    with pytest.raises(ngramdb.InputError, match="has counted this file"):
        database.export("corpus/a.txt", format="csv")


def test_a_file_that_has_grown_under_a_hard_link(store, write):
    database = store()
    database.ingest(write("a.txt", "first\n"))
    os.link("a.txt", "A link.txt")
    write("a.txt", "first\nsecond\n")
    database.ingest("A link.txt")
    assert holds(["first", "second"])


@pytest.mark.parametrize("name", ["corpus/a.txt", "corpus"])
def test_kept_text_is_removed_by_another_spelling_of_its_path(store, write, respelled, name):
    database = store(keep_text=True)
    database.ingest([write("corpus/a.txt", "a"), write("b.txt", "b")])
    os.remove("corpus/a.txt")
    database.remove(respelled(name))
    assert holds(["b"])


def test_files_without_inodes_are_told_apart(store, write, monkeypatch):
    def stat_without_inode(path, stat=os.stat, **options):
        status = stat(path, **options)
        if not str(path).endswith(".txt"):
            return status
        fields = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
        return types.SimpleNamespace(**fields | {"st_ino": 0})

    monkeypatch.setattr(os, "stat", stat_without_inode)
    store().ingest([write("a.txt", "a"), write("b.txt", "a")])
    assert holds(["a", "a"])


def test_an_edit_that_keeps_the_size_and_the_time_is_noticed(store, write, monkeypatch):
    monkeypatch.setattr(digests, "_SETTLED_SECONDS", -1)
    database, before = store(), os.stat(write("a.txt", "old"))
    database.ingest("a.txt")
    time.sleep(0.05)  # longer than a tick of the file system's clock
    os.utime(write("a.txt", "new"), ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(ngramdb.InputError, match="other content"):
        database.ingest("a.txt")


@pytest.mark.parametrize(
    "name",
    [
        "a #1 100%25 猫.db",
        pytest.param("a?mode=ro.db", marks=pytest.mark.posix("Windows allows no ? in a name")),
        pytest.param("\\\\?\\{}\\a.db", marks=pytest.mark.windows("it is a long path")),
    ],
)
def test_a_stores_path_is_never_read_as_a_uri(cli, name):
    name = name.format(os.getcwd())
    assert cli("ingest", name, "-", stdin="a").status == cli("ingest", name, "-", stdin="a").status == 0
    assert cli("score", name, "--smoothing", "mle", "--json", stdin="a").rows[0]["probability"] == 1
    assert files() == {os.path.basename(name)}


# Files that are open elsewhere


@pytest.mark.windows("only it refuses to replace a file that is open")
@pytest.mark.parametrize(("verb", "name"), [("freeze", "a.lm"), ("export", "a.csv")])
def test_an_output_over_a_file_that_is_open(store, cli, write, monkeypatch, verb, name):
    monkeypatch.setattr(windows, "_PAUSES", [0.01])
    store(SAM).close()
    with open(write(name, "the old one")) as held:
        outcome = cli(verb, "test.db", name)
        assert outcome.failed(name, "is open in")
        assert "free space" not in outcome.err
        assert held.read() == "the old one"
    assert files() == {"test.db", name}


@pytest.mark.windows("only it refuses to rename a file that is open")
def test_a_new_store_that_a_scanner_holds_for_a_moment(store, monkeypatch):
    def replace(source, target, replace=os.replace):
        if not held:
            held.append(open(source, "rb"))  # noqa: SIM115
            threading.Timer(0.1, held[0].close).start()
        replace(source, target)

    held = []
    monkeypatch.setattr(os, "replace", replace)
    store(SAM).close()
    assert held
    assert holds(SAM)


def test_a_refused_rename_is_tried_again(store, monkeypatch):
    def replace(source, target, replace=os.replace):
        tries.append(target)
        if len(tries) % 3:
            raise PermissionError(13, "The file is being used by another process")
        replace(source, target)

    tries = []
    monkeypatch.setattr(windows, "ON_WINDOWS", True)
    monkeypatch.setattr(os, "replace", replace)
    store(SAM).export("a.csv")
    assert [path.name for path in tries] == ["test.db"] * 3 + ["a.csv"] * 3


# macOS


def test_commits_are_flushed_through_the_drives_cache(store, monkeypatch):
    flushed = []
    fcntl = types.SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda file, _: flushed.append(os.fstat(file).st_ino))
    monkeypatch.setattr(syncing, "sys", types.SimpleNamespace(platform="darwin"))
    monkeypatch.setitem(sys.modules, "fcntl", fcntl)
    store(SAM).close()
    assert os.stat("test.db").st_ino in flushed
    with closing(connect_writer(Path("test.db").absolute())) as writer:
        assert writer.execute("PRAGMA fullfsync").fetchall() == [(1,)]
