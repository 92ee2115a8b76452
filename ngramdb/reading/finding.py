"""Turn the paths, folders and streams that a user names into a list of files."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from unicodedata import normalize

from ngramdb.errors import InputError
from ngramdb.reading.files import STDIN, File
from ngramdb.support.budget import Budget
from ngramdb.support.stamps import folded_name, place_of

# A store, and the files that lie beside it.
_STORE_SUFFIXES = ("", "-wal", "-shm", "-journal", "-lock", "-new", "-runs")
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}  # what Windows and macOS leave in folders


def find_files(
    sources: Iterable[str], exclude: Sequence[str], store: Path, budget: Budget, stack: ExitStack
) -> list[File]:
    """Every file that `sources` name, once each, in the order given. A folder's files are sorted by name.

    A stream can be read only once, so it is copied to a temporary file that lasts as long as `stack`.
    """
    found: dict[str, File] = {}  # by real path
    file_at = partial(File, temp_dir=budget.temp_dir, memory=budget.document)
    for source in sources:
        if os.path.isdir(source):
            if not (inside := files_in(source, exclude, store)):
                raise InputError(f"{source}: this folder holds no files to read. Check the path and any --exclude")
            for name, path in inside:
                found.setdefault(path, file_at(path if name == path else name, path))  # one string, if it can be
        elif _excluded(source, exclude):
            continue
        elif source == STDIN or (os.path.exists(source) and not os.path.isfile(source)):
            if source not in found:
                found[source] = stack.enter_context(file_at(source, source).rereadable(True, budget.temp_dir))
        elif is_part_of_store(path := real_path(source), store):
            raise InputError(
                f"{source}: this is the store itself, or the model to write. Name that first, then the rest"
            )
        else:
            found.setdefault(path, file_at(source, path))
    return list(found.values())


def real_path(name: str) -> str:
    """The absolute path, without links, of a file or folder that may be gone.

    An empty name, or `nosuch/..`, names nothing, although `realpath` would make the current folder of it.
    """
    path = os.path.realpath(name)
    # Windows cancels `nosuch/..` before it looks at the disk, so look at each folder that the name steps out of.
    left = (step.parent for step in (Path(name), *Path(name).parents) if step.name == os.pardir)
    if os.path.exists(path) and not (os.path.exists(name) and all(map(os.path.isdir, left))):
        raise InputError(f"there is no file or folder {name!r}. Check the name")
    return path


def files_in(folder: str, exclude: Sequence[str], store: Path) -> list[tuple[str, str]]:
    """For each file in a folder and its subfolders: its name as the user would write it, and its real path."""
    return [(name, path) for name, path in _walk(folder, exclude) if not is_part_of_store(path, store)]


def is_part_of_store(path: str, store: Path) -> bool:
    if not folded_name(path).startswith(folded_name(store)):  # which spares most files a look at the disk
        return False
    return place_of(path) in (place_of(f"{store}{suffix}") for suffix in _STORE_SUFFIXES)


def _walk(folder: str, exclude: Sequence[str]) -> Iterator[tuple[str, str]]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}. Check the folder, or --exclude it")

    def wanted(parent: str, names: list[str]) -> list[str]:
        visible = (name for name in sorted(names) if not name.startswith(".") and name.lower() not in _CLUTTER)
        return [name for name in visible if not _excluded(os.path.join(parent, name), exclude)]

    visited = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:  # links can form a loop
            folders.clear()
            continue
        visited.add(real)
        folders[:] = wanted(parent, folders)
        for name in wanted(parent, names):
            path = os.path.join(real, name)
            # Sockets and pipes are left out. A broken link is kept, so that reading it reports the fault.
            if os.path.isfile(path) or not os.path.exists(path):
                yield os.path.join(parent, name), os.path.realpath(path) if os.path.islink(path) else path


def is_excluded(path: str, patterns: Sequence[str], top: Path) -> bool:
    """Whether a walk from the folder `top` would leave this path out, even if there is no file there now."""
    return any(_excluded(str(each), patterns) for each in (Path(path), *Path(path).parents) if each.is_relative_to(top))


def _excluded(name: str, patterns: Sequence[str]) -> bool:
    """Whether any pattern names this very path, or is a glob that matches its end, as `*.md` or `old/*` may."""
    if not patterns:
        return False
    path = os.path.abspath(name)

    def matches(pattern: str) -> bool:
        named = os.path.abspath(pattern)
        if folded_name(named) == folded_name(path) and place_of(named) == place_of(path):
            return True
        # On Windows, `fnmatch` ignores case, and takes both kinds of slash. macOS may store names decomposed.
        end = os.path.normpath(pattern).lstrip(os.sep)
        return fnmatch(normalize("NFC", os.sep + path), normalize("NFC", f"*{os.sep}{end}"))

    return any(map(matches, patterns))
