"""A folder that is ingested again and again, while its files grow, move, rotate and are compressed."""

import bz2
import gzip
import json
import os
import random
import shutil
import time
from pathlib import Path

import pytest
import reference
from helpers import split, table

import ngramdb
from ngramdb.ledger import digests


def holds(lines, path="test.db"):
    assert table(path) == reference.count(split(lines), 3)
    return True


def append(name, content):
    with open(name, "ab") as file:
        file.write(content.encode() if isinstance(content, str) else content)


def compress(name, keep=False):
    Path(f"{name}.gz").write_bytes(gzip.compress(Path(name).read_bytes()))
    if not keep:
        os.remove(name)


class Log:
    """A series of rotated files, of which the one without a number is being written."""

    def __init__(self, name, generator):
        self.name, self.random, self.unwritten, self.lines = name, generator, b"", []
        self.start()

    def path(self, number=0):
        return f"logs/{self.name}.{number}" if number else f"logs/{self.name}"

    def encoded(self, line):
        if self.name.endswith(".jsonl"):
            return json.dumps({"id": 7, "text": line}, ensure_ascii=False).encode() + b"\n"
        return f'7,"{line}"\r\n'.encode() if self.name.endswith(".csv") else f"{line}\n".encode()

    def start(self):
        """Every file begins alike, which must not make one a continuation of another."""
        Path(self.path()).write_bytes(b"id,text\r\n" * self.name.endswith(".csv") + self.encoded("log opened"))
        self.lines.append("log opened")

    def grow(self):
        for _ in range(self.random.randint(1, 6)):
            self.lines.append(" ".join(self.random.choices(["café", "tea", "чай", "x"], k=self.random.randint(1, 9))))
            self.unwritten += self.encoded(self.lines[-1])
        cut = self.random.choice([len(self.unwritten), self.random.randrange(len(self.unwritten))])
        append(self.path(), self.unwritten[:cut])
        self.unwritten = self.unwritten[cut:]

    def flush(self):
        append(self.path(), self.unwritten)
        self.unwritten = b""

    def rotate(self):
        self.flush()
        for number in range(30, 0, -1):
            for suffix in ("", ".gz"):
                if os.path.exists(self.path(number) + suffix):
                    os.rename(self.path(number) + suffix, self.path(number + 1) + suffix)
        self.random.choice([os.rename, shutil.copy])(self.path(), self.path(1))  # the copy is then emptied in place
        self.start()

    def compress(self):
        if os.path.exists(older := self.path(self.random.randint(1, 3))) and not os.path.exists(f"{older}.gz"):
            compress(older, keep=self.random.random() < 0.3)

    def archive(self):
        name = self.path(self.random.randint(1, 3))
        if os.path.exists(name) != os.path.exists(f"{name}.gz"):
            name += ".gz" * (not os.path.exists(name))
            os.renames(name, f"logs/old-{self.random.random()}/{os.path.basename(name)}")


@pytest.mark.parametrize("seed", range(12))
def test_each_line_of_a_folders_life_is_counted_once(store, seed, monkeypatch):
    generator = random.Random(seed)
    monkeypatch.setattr("ngramdb.ledger.digests._SETTLED_SECONDS", generator.choice([0.02, 2]))
    os.mkdir("logs")
    logs = [Log(name, generator) for name in ("a.log", "b.log", "c.jsonl", "d.csv")]
    database = store(tokenizer="whitespace")
    for night in range(6):
        for _ in range(generator.randint(0, 16)):
            generator.choice([Log.grow, Log.grow, Log.rotate, Log.compress, Log.archive])(generator.choice(logs))
        finished = night % 2
        for log in logs if finished else ():
            log.flush()
        database.ingest("logs")
        assert not finished or holds([line for log in logs for line in log.lines])
    assert database.ingest("logs").sources == 0
    assert database.check() == []
    database.remove("logs", scrub=False)
    assert holds([]) and database.sources() == []


@pytest.mark.parametrize(
    "move",
    [
        lambda: compress("logs/a.txt"),
        lambda: os.rename("logs/a.txt", "logs/b.md"),
        lambda: os.renames("logs/a.txt", "logs/2027/01/a.txt"),
    ],
)
def test_a_file_that_grows_and_then_moves(store, write, move):
    database = store()
    database.ingest(write("logs/a.txt", "one line\n" * 50))
    append("logs/a.txt", "two\n")
    move()
    assert database.ingest("logs")[:3] == (1, 0, 1)
    assert holds(["one line"] * 50 + ["two"])
    assert os.path.exists(database.sources()[0].path)


def test_the_oldest_logs_may_drop_off(store, write):
    database, lines = store(), [f"day {day}" for day in range(12)]
    for today in (2, 3, 5, 6, 8, 10, 11):
        for age in range(3):
            write(f"logs/a.log{f'.{age}' if age else ''}", f"{lines[today - age]}\n")
        database.ingest("logs")
        assert holds(lines[: today + 1])


def test_the_advice_for_a_log_that_was_rotated_out_of_sight(cli, write):
    cli("ingest", "test.db", write("a.log", "one\n"))
    os.rename("a.log", "a.log.1")
    assert cli("ingest", "test.db", write("a.log", "two\n")).failed("a.log", "give that too", "this one file")
    assert cli("ingest", "test.db", "a.log", "a.log.1").status == 0
    assert cli("ingest", "test.db", write("a.log", "three\n"), "--again").status == 0
    os.rename("a.log", "a.log.2")
    assert cli("ingest", "test.db", write("a.log", "four\n"), "a.log.2").status == 0
    assert holds(["one", "two", "three", "four"])


def test_the_advice_for_an_edited_file(cli, write):
    cli("ingest", "test.db", write("a.txt", "one\ntwo\n"))
    assert cli("ingest", "test.db", write("a.txt", "One\ntwo\n")).failed("`remove` a copy of its old version")
    cli("remove", "test.db", write("old-copy.txt", "one\ntwo\n"))
    cli("ingest", "test.db", "a.txt")
    assert holds(["One", "two"])


@pytest.mark.parametrize("name", ["a.jsonl.1", "a.jsonl-20270101.gz", "a.old"])
def test_renamed_records_are_nothing_new(store, write, name):
    database, content = store(), b'{"id": "x", "text": "a b"}\n'
    database.ingest(write("logs/a.jsonl", content))
    os.remove("logs/a.jsonl")
    write(f"logs/{name}", gzip.compress(content) if name.endswith(".gz") else content)
    assert database.ingest("logs").sources == 0
    if os.name == "posix":
        os.symlink(name, "logs/current")
        assert database.ingest("logs").sources == database.ingest("logs/current").sources == 0
    assert holds(["a b"])


UNFINISHED = {
    "word.txt": (b"one\nhello wor", b"ld\nmore\n"),
    "line-end.txt": (b"one\r\nhello world\r", b"\nmore"),
    "utf16.txt": ("one\nhello wor".encode("utf-16"), "ld\nmore".encode("utf-16-le")),
    "record.jsonl": (b'{"text": "one"}\n{"text": "hello wor', b'ld"}\n{"text": "more"}'),
    "first.jsonl": (b'{"te', b'xt": "one"}\n{"text": "hello world"}\n{"text": "more"}'),
    "cell.csv": (b"id,text\n1,one\n2,hello wor", b"ld\n3,more\n"),
    "quote.csv": (b'id,text\n1,one\n2,"hello wor', b'ld"\n3,more\n'),
    "closed.csv": (b'id,text\n1,"one\nhello world"', b"\n3,more\n"),
}


@pytest.mark.parametrize("name", UNFINISHED)
def test_a_line_that_is_still_being_written(store, write, name):
    database = store()
    start, rest = UNFINISHED[name]
    database.ingest(write(name, start))
    assert database.ingest(name).sources == 0
    append(name, rest)
    database.ingest(name)
    assert holds(["one", "hello world", "more"])
    database.remove(name)
    assert holds([])


def test_a_character_that_is_still_being_written(store, write, caplog):
    database, text = store(), "one\nel café\n".encode()
    database.ingest(write("a.txt", text[:-2]))
    assert holds(["one"]) and "a.txt: its last line is unfinished" in caplog.text
    database.ingest(write("a.txt", text))
    assert holds(["one", "el café"])


def test_an_old_file_that_stops_in_mid_record_is_cut_short(cli, write):
    os.utime(write("a.jsonl", '{"text": "a"}\n{"text": "b'), (0, 0))
    assert cli("ingest", "test.db", "a.jsonl").failed("a.jsonl, line 2")


def test_prose_that_grows_is_split_afresh(store, write):
    database = store()
    database.ingest(write("a.txt", "It was late. The\nbus\n"), sentences="prose")
    append("a.txt", "came. We left.\n")
    database.ingest("a.txt")
    assert holds(["It was late .", "The bus came .", "We left ."])


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("twin", [lambda name: compress(name, keep=True), lambda name: os.link(name, "logs/b.txt")])
def test_twins_are_one_file(store, write, when, twin):
    database = store()
    write("logs/a.txt", "one\n")
    if when == "after":
        database.ingest("logs")
    twin("logs/a.txt")
    database.ingest("logs")
    append("logs/a.txt", "two\n")
    os.rename("logs/a.txt", "logs/renamed.txt")
    database.ingest("logs")
    assert holds(["one", "two"])
    database.remove("logs")
    assert holds([])


def test_equal_files_that_are_not_twins_count_once_each(store, write):
    write("logs/a.txt", "one\n"), write("logs/b.txt", "one\n"), write("logs/c.bz2", bz2.compress(b"one\n"))
    store().ingest("logs")
    assert holds(["one"] * 3)


def test_a_file_that_grows_to_equal_another(store, write):
    database = store()
    database.ingest([write("logs/a.txt", "x\n"), write("logs/b.txt", "x\ny\n")])
    append("logs/a.txt", "y\n")
    database.ingest("logs")
    assert holds(["x", "y"] * 2)


@pytest.mark.parametrize("given", [["a.txt", "b.txt"], ["b.txt"]])
def test_a_new_file_that_only_begins_like_one_that_is_still_there(store, write, given):
    database = store()
    database.ingest(write("a.txt", "Dear all\n"))
    database.ingest("a.txt", again=True)
    write("b.txt", "Dear all\nhello\n")
    database.ingest(given)
    assert holds(["Dear all"] * 3 + ["hello"])


def test_a_file_that_was_empty(store, write):
    database = store()
    database.ingest([write("logs/a.csv", ""), write("logs/gone.txt", "")])
    os.remove("logs/gone.txt")
    database.ingest([write("logs/a.csv", "id;text\n1;one\n"), write("logs/b.txt", "two\n")])
    assert holds(["one", "two"])


def test_a_settled_file_is_not_read_again_until_it_changes(store, write, monkeypatch):
    monkeypatch.setattr("ngramdb.ledger.digests._SETTLED_SECONDS", 0.05)
    database, status = store(), os.stat(write("a.txt", "one\n"))
    time.sleep(0.1)
    database.ingest("a.txt")
    with monkeypatch.context() as patch:
        patch.delattr("ngramdb.reading.files.File.blocks")
        assert database.ingest("a.txt").skipped == 1
    os.utime(write("a.txt", "two\n"), ns=(status.st_atime_ns, status.st_mtime_ns))  # the same size and time
    with pytest.raises(ngramdb.InputError, match="other content"):
        database.ingest("a.txt")


@pytest.mark.parametrize("name", ["a.arpa", "a.arpa.gz", "a.counts", "a.csv", "a.parquet", "a.lm"])
def test_exports_in_the_folder_are_left_out(store, cli, write, name):
    lines = [f"line {number} here" for number in range(30)]
    cli("ingest", "test.db", write("logs/a.txt", "\n".join(lines)))
    cli("freeze" if name == "a.lm" else "export", "test.db", f"logs/{name}")
    outcome = cli("ingest", "test.db", "logs")
    assert outcome.status == 0 and f"{name}: left out" in outcome.err
    assert cli("ingest", "test.db", f"logs/{name}").failed(name)
    assert holds(lines)
    assert cli("remove", "test.db", "logs").status == 0 and holds([])


def test_a_table_is_removed_in_the_dialect_that_it_was_counted_in(store, write):
    database = store(['" yes "', "no"])
    database.ingest(write("a.tsv", 'id\ttext\n1\t"yes"\n'))
    append("a.tsv", '2\t"no" he said\n')
    database.ingest("a.tsv")
    database.remove("a.tsv")
    assert holds(['" yes "', "no"])


def test_merging_a_store_several_times_again(store, cli):
    store(["a b"], "a.db")
    assert cli("merge", "test.db", "a.db", "a.db", "a.db", "--again").status == 0
    assert holds(["a b"] * 3)


def test_subtract_takes_nothing_from_files(store, write):
    database = store()
    database.ingest(write("a.txt", "a b\n"))
    with pytest.raises(ngramdb.StoreError, match="`remove`"):
        database.subtract("a b")
    assert holds(["a b"])


@pytest.mark.parametrize("grows", [False, True])
@pytest.mark.parametrize(
    ("options", "notice"),
    [
        (["--sentences", "document"], "with --sentences prose"),
        (["--language", "fr"], "with --language de"),
        (["--encoding", "cp1252"], "with --encoding utf-8"),
        (["--format", "html"], "as plain text"),
        ([], None),
    ],
)
def test_a_rerun_says_when_a_file_was_read_otherwise(cli, write, options, notice, grows):
    cli("ingest", "test.db", write("a.txt", "Eins\nzwei.\n"), "--sentences", "prose", "--language", "de")
    append("a.txt", "Drei.\n" * grows)
    notices = cli("ingest", "test.db", "a.txt", *options).err
    assert f"a.txt: it was counted {notice}" in notices if notice else "it was counted" not in notices
    assert holds(["Eins zwei ."] + ["Drei ."] * grows)


@pytest.mark.parametrize("change", ["stays", "moves", "grows"])
def test_files_that_share_a_header_are_not_compared_with_each_other(store, write, monkeypatch, change):
    def folder(name):
        return [write(f"{name}/{size}.txt", "header\n" * 150 + f"{name} " * size + "\n") for size in range(1, 101)]

    database, made = store(), []
    database.ingest(first := folder("a"))
    if change == "moves":
        os.rename("a", "moved")
    for name in first if change == "grows" else ():
        append(name, "more\n")
    folder("b")
    monkeypatch.setattr(digests, "Prefix", lambda *values, new=digests.Prefix: made.append(values) or new(*values))
    counted = database.ingest({"stays": ["b"], "moves": ["moved", "b"], "grows": ["a", "b"]}[change])
    assert counted.sentences == 100 * 151 + 100 * (change == "grows")
    assert len(made) < 15 * 100  # comparing each pair would take thousands


def test_a_longer_source_takes_the_path_of_one_that_has_grown_elsewhere(store, write):
    database = store()
    database.ingest([write("logs/a.txt", "start\n"), write("logs/b.txt", "start\nb\n")])
    append("logs/a.txt", "a\n")
    os.rename("logs/a.txt", "logs/c.txt")
    os.rename("logs/b.txt", "logs/a.txt")
    database.ingest("logs")
    assert holds(["start", "start", "a", "b"])


def test_added_text_records_the_stores_rules(store):
    stores = store(["a"]), store(["a"], "old.db", tokenizer="words-1")
    assert [database.sources()[0].rules for database in stores] == [2, 1]
