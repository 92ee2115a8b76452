"""Kill ingest, remove and merge at random moments. Each time, the store must be whole, and a rerun exact."""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import ngramdb


def state(path: Path) -> object:
    """The counts and sources of a store that passes its audit, or None if there is no store."""
    if not path.exists():
        return None
    with ngramdb.open(path) as db:
        if problems := db.check():
            sys.exit(f"the store is damaged: {problems}")
        return list(db.sql("SELECT * FROM ngrams").rows), [source.digest for source in db.sources()]


def write_corpus(path: Path, generator: random.Random, prefix: str) -> Path:
    words = [f"{prefix if rank > 1000 else 'w'}{rank}" for rank in range(1, 5000)]
    tokens = generator.choices(words, [1 / rank for rank in range(1, 5000)], k=40_000)
    path.write_text("".join(token + (" " if generator.random() < 0.9 else "\n") for token in tokens))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    generator = random.Random(options.seed)
    with tempfile.TemporaryDirectory(dir=".") as name:
        folder = Path(name)
        old, secret, new = (write_corpus(folder / f"{word}.txt", generator, word) for word in ("old", "secret", "new"))
        for store, sources in (("base.db", [old, secret]), ("other.db", [new])):
            with ngramdb.open(folder / store, create=True) as db:
                db.ingest(sources)
        trials = [
            Trial(folder, None, "ingest", new),
            Trial(folder, "base.db", "ingest", new),
            Trial(folder, "base.db", "remove", secret),
            Trial(folder, "base.db", "merge", folder / "other.db"),
        ]
        outcomes: Counter[str] = Counter()
        while outcomes.total() < options.kills:
            outcomes.update(generator.choice(trials).kill_at(generator.random()))
    for outcome, times in sorted(outcomes.items()):
        print(f"{times:4}  {outcome}")


class Trial:
    def __init__(self, folder: Path, base: str | None, verb: str, source: Path) -> None:
        self.base, self.verb, self.store = base and folder / base, verb, folder / "work" / "a.db"
        self.name = verb if base else "first ingest"
        self.command = [sys.executable, "-m", "ngramdb", verb, self.store, source]
        self.before = self.base and state(self.base)
        process = self.start()
        started = time.perf_counter()
        process.wait()
        self.seconds, self.after = time.perf_counter() - started, state(self.store)

    def start(self) -> subprocess.Popen:
        """Return when the writer has its lock. A kill while Python is starting would prove nothing."""
        shutil.rmtree(self.store.parent, ignore_errors=True)
        self.store.parent.mkdir()
        if self.base:
            shutil.copy(self.base, self.store)
        process = subprocess.Popen(self.command, stderr=subprocess.DEVNULL)
        while process.poll() is None and not Path(f"{self.store}-lock").exists():
            time.sleep(0.001)
        return process

    def kill_at(self, share: float) -> list[str]:
        process = self.start()
        time.sleep(share * self.seconds)
        process.kill()
        if process.wait() == 0:  # it had finished
            return []
        found = state(self.store)
        if found not in (self.before, self.after):
            sys.exit(f"{self.name}: the store is neither as it was nor fully updated")
        subprocess.run(self.command, stderr=subprocess.DEVNULL)
        if state(self.store) != self.after or list(self.store.parent.iterdir()) != [self.store]:
            sys.exit(f"{self.name}: a rerun left the wrong counts, or stray files")
        if self.verb == "remove" and b"secret" in self.store.read_bytes():
            sys.exit("remove: a rerun left removed words in the file")
        return [f"{self.name}: {'fully updated' if found == self.after else 'as it was'}"]


if __name__ == "__main__":
    main()
