"""A store's settings travel with its counts: inside a Parquet file, or else as options for the user to give."""

import json
import shlex
from collections.abc import Container, Iterable
from dataclasses import asdict, replace

from ngramdb.errors import NgramdbError
from ngramdb.reading.files import File, format_suffix
from ngramdb.reading.formats.arrow import parquet_schema
from ngramdb.settings import MAX_ORDER, RULES, Settings, log
from ngramdb.store.store import Store
from ngramdb.tokens.tokenizers import Tokenizer

_KEY, _BOUND_KEY = b"ngramdb", b"ngramdb max_undercount"
# Counted text is already tokenized. A new store has room for any order, until the files have shown which they hold.
_NEW_STORE = Settings(MAX_ORDER, "whitespace")


def as_metadata(settings: Settings, max_undercount: int | None) -> dict[bytes, str]:
    """For the schema of a Parquet file."""
    return {_KEY: json.dumps(asdict(settings)), _BOUND_KEY: json.dumps(max_undercount)}


def exported_bound(file: File) -> int | None:
    """The most by which the counts in a Parquet export are too low, if it says so."""
    text = parquet_schema(file).metadata.get(_BOUND_KEY, b"")
    return int(text) if text.isdigit() and len(text) < 20 else None


def import_options(settings: Settings) -> str:
    """The options that make a new store read text as these settings do. It is "" if `import` needs none."""
    name = settings.tokenizer_option
    options = ["--tokenizer", name] if name != _NEW_STORE.tokenizer else []
    return shlex.join([*options, "--lowercase"] if settings.lowercase else options)


def exported_settings(file: File, format: str) -> Settings | None:
    """The settings of the store that the file was exported from, if it holds them."""
    if format != "parquet" or not (text := (parquet_schema(file).metadata or {}).get(_KEY)):
        return None
    try:
        settings = Settings(**json.loads(text))
        types_fit = list(map(type, vars(settings).values())) == list(map(type, vars(_NEW_STORE).values()))
        if types_fit and settings.rules <= RULES:
            return settings
    except (TypeError, ValueError, AttributeError):
        pass
    raise file.error("its settings are damaged, or from a newer release. Upgrade ngramdb, or export the counts as CSV")


def tokenizer_to_import(store: Store, files: Iterable[File], format: str | None) -> Tokenizer:
    """The store's tokenizer. A new store takes what the user left open from the first file that holds settings."""
    if not store.is_new:
        return store.tokenizer
    for file in files:
        settings = exported_settings(file, format or format_suffix(file.name)[1:])
        if not settings:
            continue
        if not settings.has("tokenizer", store.wanted.get("tokenizer", settings.tokenizer)):
            settings = replace(settings, rules=RULES)
        try:  # `check_fit` compares the fingerprints, since the user's options may change the new store's
            return store.new_tokenizer(replace(settings, order=_NEW_STORE.order, fingerprint="", keep_text=False))
        except NgramdbError as error:
            if "tokenizer" in store.wanted:
                raise
            raise file.error(f"{error}. Or import it with --tokenizer whitespace, and query by tokens") from error
    return store.new_tokenizer(_NEW_STORE)


def check_fit(file: File, exported: Settings, target: Settings, given: Container[str]) -> None:
    """Refuse counts that the target's queries would not match, unless the user has `given` the setting that differs."""

    def object_to(mismatch: str, setting: str, option: str) -> None:
        cause = f"its counts do not fit this store, since {mismatch}"
        if setting not in given:
            raise file.error(f"{cause}. Import it alone into a new store, or give {option} to import it all the same")
        log.warning("%s: %s. Some queries will not match them", file.label, cause)

    if exported.lowercase != target.lowercase:
        if exported.lowercase:  # in the other direction, the counts are folded as they are read
            object_to("only they are lowercase", "lowercase", "--no-lowercase")
        # A fingerprint depends on the case, so these two cannot be compared.
        exported = replace(exported, lowercase=target.lowercase, fingerprint=target.fingerprint)
    if mismatch := target.text_mismatch(exported):
        object_to(mismatch, "tokenizer", f"--tokenizer {shlex.quote(target.tokenizer_option)}")
