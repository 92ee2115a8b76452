"""Take files out of a store, by counting their text again as it was counted before, and subtracting the result."""

import os
from collections import defaultdict
from collections.abc import Container, Hashable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from ngramdb.changes.imports import sum_counts
from ngramdb.errors import Faults, InputError, UsageError
from ngramdb.exchange.count_reader import CountReader
from ngramdb.ingest import count_again
from ngramdb.kept.keeper import TextKeeper
from ngramdb.ledger.digests import Digested, digest_files, prefix_of, recorded_path
from ngramdb.ledger.jobs import Job, budget_beside_documents, counted_part
from ngramdb.ledger.pairing import Pairing
from ngramdb.reading.deciding import decide_if_text
from ngramdb.reading.files import STDIN, File
from ngramdb.reading.finding import files_in, is_excluded, real_path
from ngramdb.reading.formats.arrow import table_file
from ngramdb.reading.options import ReadOptions
from ngramdb.store.read.sources import Source
from ngramdb.store.write.session import Session
from ngramdb.store.write.transaction import Change
from ngramdb.store.write.upsert import cannot_subtract, upsert
from ngramdb.support.stamps import place_of


def remove(
    session: Session,
    names: Sequence[str],
    exclude: Sequence[str],
    field: str | None,
    scrub: bool,
    tables: Sequence[Any] = (),
) -> Change:
    store, progress, tokenizer = session.store, session.progress, session.store.tokenizer
    keeps_text, order = tokenizer.settings.keep_text, tokenizer.settings.order
    sources = session.sources("text", "counts")
    sources = [source for source in sources if field is None or field.casefold() == source.field.casefold()]
    # Where the store has the text, the files need not be there. What was counted at a path comes before its content.
    by_path, to_read = _counted_at(session, names, exclude, sources) if keeps_text else ({}, names)
    with session.files(to_read, exclude) as files:
        files += (_as_counted(table, sources) for table in tables)
        sources.sort(key=lambda source: source.id in by_path)  # of equal sources, those that are left come first
        jobs = _counted_as(session, files, set(names), sources, {place_of(each.path) for each in by_path.values()})
        removed = list((by_path | {job.source.id: job.source for job in jobs}).values())
        if not removed:
            raise UsageError("name at least one file that the store has counted")
        budget = budget_beside_documents(session.budget, jobs)
        with session.transaction(tokenizer.settings, scrub) as transaction:
            if keeps_text:
                TextKeeper(store, budget, progress).take_out(transaction, removed)
            else:
                texts, imports = ([job for job in jobs if job.source.kind == kind] for kind in ("text", "counts"))
                if texts and transaction.cut.is_cut:
                    raise cannot_subtract(store.path)
                reader = CountReader(tokenizer, order, budget.temp_dir)
                upsert(transaction, count_again(texts, tokenizer, budget, progress), progress, sign=-1)
                counts = sum_counts(session, imports, reader, order)
                for job in imports:
                    job.confirm_same_text(is_read_otherwise=job.file.path in reader.tagged_rows)
                upsert(transaction, counts, progress, sign=-1)
            return transaction.finish(forget=removed)


def _as_counted(table: Any, sources: Sequence[Source]) -> File:
    """A program's table, read by the one field for which the store has counted its text."""
    counted, files = {(source.field, source.path) for source in sources if source.path.startswith("table:")}, {}
    for field in sorted({field for field, _ in counted}):
        with suppress(InputError):
            if (field, (file := table_file(table, field)).path) in counted:
                files[field] = file
    if len(files) > 1:
        raise _several_fields(file, list(files))
    if not files:
        raise InputError(f"the store has not counted the text of this {type(table).__name__}. Give it as it was then")
    return next(iter(files.values()))


def _counted_as(
    session: Session, files: list[File], named: Container[str], sources: list[Source], known_places: set[Hashable]
) -> list[Job]:
    """Each file as its source was counted. Of a file that has grown since, that is only the counted part.

    The files at `known_places` get no job, whatever they hold. They are only looked at for their twins.
    """
    known = [file for file in files if place_of(recorded_path(file.path)) in known_places] if known_places else []
    known_paths = {recorded_path(file.path) for file in known}
    others = [file for file in files if recorded_path(file.path) not in known_paths]
    faults = Faults()
    digested = digest_files(others, sources, None, session.budget.small_files, faults)
    seen = Pairing(digested + digest_files(known, sources, None, 0, Faults()), sources, None)
    by_digest = defaultdict(list)
    for source in sources:
        for digest in source.versions:
            by_digest[digest].append(source)
    ambiguous = {digest: fields for digest, equal in by_digest.items() if len(fields := _fields_of(equal)) > 1}

    def job_for(found: Digested) -> Job | None:
        file = found.file
        if any(each.path in known_paths for each in (found, *found.twins)):
            return None
        if pair := seen.pairs.get(found):
            if fields := ambiguous.get(pair.source.digest):
                raise _several_fields(file, fields)
            return counted_part(found, pair.source)
        if source := seen.earlier_versions.get(found):
            raise file.error(f"this is an earlier version of {source.path}. Give the file as it is now")
        with suppress(InputError):  # an export that lies in a folder was left out when the folder was ingested
            if not decide_if_text(file, ReadOptions(), session.store.settings, is_named=file.name in named):
                return None
        raise file.error("the store has not counted this content. `ngramdb sources` lists what it has")

    jobs = faults.each(job_for, seen.files)
    faults.raise_any()
    return jobs


def _fields_of(sources: Sequence[Source]) -> list[str]:
    return sorted({source.field.casefold() for source in sources})


def _several_fields(file: File, fields: Sequence[str]) -> InputError:
    return file.error(f"it was counted by several fields ({', '.join(map(repr, fields))}). Choose one with --field")


def _counted_at(
    session: Session, names: Sequence[str], exclude: Sequence[str], sources: Sequence[Source]
) -> tuple[dict[int | None, Source], list[str]]:
    """By id, the sources that were counted at these paths or in these folders. Then the names that still have files."""
    places = {place_of(recorded_path(real_path(name))): name for name in names if name != STDIN}
    as_typed = set(names) - {STDIN}  # a path that was counted on another system leads nowhere on this one

    @lru_cache  # neighbours have their folders in common
    def name_of(path: str) -> str | None:
        return path if path in as_typed else places.get(place_of(path)) if os.path.isabs(path) else None

    by_path, used = defaultdict(list), set()
    for source in sources:
        for place in filter(name_of, [source.path, *map(str, Path(source.path).parents)]):
            used.add(name_of(place))
            if not is_excluded(source.path, exclude, Path(place)):
                by_path[source.path].append(source)
                break

    def has_files(name: str) -> bool:
        return bool(files_in(name, exclude, session.store.path)) if os.path.isdir(name) else os.path.exists(name)

    to_read = [name for name in names if name == STDIN or has_files(name)]
    for name in sorted(set(names) - used - set(to_read)):
        raise InputError(f"{name}: the store has counted nothing there. `ngramdb sources` lists what it has")
    return {source.id: source for versions in by_path.values() for source in _meant(versions)}, to_read


def _meant(versions: list[Source]) -> list[Source]:
    """Of the sources of one path: one copy of what its file holds now, or all of them if it holds none."""
    file = File(versions[0].path, versions[0].path)
    if len(versions) == 1 or not os.path.isfile(file.path):
        return versions
    held = []
    with suppress(InputError):
        held = [each for each in versions if each.bytes and prefix_of(file, each.bytes).digest == each.digest]
    if len(fields := _fields_of(held)) > 1:
        raise _several_fields(file, fields)
    return [max(held, key=lambda source: source.bytes)] if held else versions
