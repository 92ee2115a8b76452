"""Seeded random corpora and changes, against the plain reference."""

import random
from collections import Counter
from itertools import groupby

import pytest
import reference
from helpers import as_text, contents, random_sentences, table

from ngramdb.tokens.token_ids import encode_sentences

ROOMY, SPILLING, VOCABULARY_OVERFLOWS = 10**9, 36_000, 6_000
BUDGETS = [ROOMY, SPILLING, VOCABULARY_OVERFLOWS]
SLOW_WHEN_TINY = [ROOMY, SPILLING, pytest.param(VOCABULARY_OVERFLOWS, marks=pytest.mark.slow)]


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize("order", [1, 2, 3, 5, 16])
def test_any_memory_and_any_split_into_files_give_the_reference_counts(store, write, squeeze, order, budget):
    squeeze(budget)
    sentences = random_sentences(order, sentences=600 // (order + 2) // (3 if budget == VOCABULARY_OVERFLOWS else 1))
    sentences.append([word for tokens in sentences[:40] for word in tokens])  # a line longer than a batch
    cuts = sorted(random.Random(budget).sample(range(len(sentences)), 3))
    for start, stop in zip([0, *cuts], [*cuts, None]):
        write(f"corpus/{start}.txt", as_text(sentences[start:stop]))
    database = store(order=order, tokenizer="whitespace")
    database.ingest("corpus")
    assert table(database.path) == reference.count(sentences, order)
    assert database.check() == []


@pytest.mark.parametrize("budget", SLOW_WHEN_TINY)
def test_each_key_is_written_once_in_any_memory(store, write, squeeze, monkeypatch, budget):
    """It also shows that the budgets do spill and overflow, or the tests around this one would prove little."""
    from ngramdb.store.write import statements, upsert

    passes, rows = [], Counter()
    upsert_pass, put = upsert._upsert_pass, statements.Statements.put
    monkeypatch.setattr(upsert, "_upsert_pass", lambda *given: (passes.append(given[1]), upsert_pass(*given)))
    monkeypatch.setattr(
        statements.Statements, "put", lambda *given: rows.update({given[1].name: len(given[2])}) or put(*given)
    )
    squeeze(budget)
    for seed in range(6):
        write(f"corpus/{seed}.txt", as_text(random_sentences(seed, 40)))
    store(tokenizer="whitespace").ingest("corpus")
    assert rows["ngrams"] == len(table("test.db"))
    kinds = [type(counts).__name__ for counts in passes]
    if budget == VOCABULARY_OVERFLOWS:
        assert set(kinds) == {"Segment"} and len(kinds) > 3  # so some order was cut into ranges
    else:
        assert kinds == ["Segment" if budget == ROOMY else "_Merged"]


def test_ngrams_too_long_for_one_integer(store):
    sentences = random_sentences(1, sentences=400, vocabulary=5000, longest=20) * 2
    database = store(sentences, order=16)
    assert table(database.path) == reference.count(sentences, 16)


@pytest.mark.parametrize("budget", SLOW_WHEN_TINY)
@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_of_changes_equals_building_afresh(store, write, squeeze, seed, budget):
    squeeze(budget)
    generator = random.Random(seed)
    settings = {"order": 2 + seed, "tokenizer": "whitespace"}
    database = store(**settings)
    held = []  # each text, and how to take it out again
    for step in range(8):
        text = random_sentences(100 * seed + step, generator.choice([2, 30, 90]), generator.choice([4, 50]))
        action = generator.choice(["add", "ingest", "merge", "import", "undo", "undo"])
        if action == "undo" and held:
            _, file = entry = held.pop(generator.randrange(len(held)))
            database.remove(file, scrub=False) if file else database.subtract(entry[0], scrub=False)
        elif action == "ingest":
            database.ingest(write(f"{step}.txt", as_text(text)))
            held.append((text, f"{step}.txt"))
        elif action == "merge":
            database.merge(store(text, f"{step}.db", **settings).path)
            held.append((text, None))
        elif action == "import":
            file = f"{step}.{generator.choice(['counts', 'csv', 'parquet'])}"
            store(text, f"{step}.db", **settings).export(file)
            database.import_counts(file)
            held.append((text, file))
        else:
            database.add(text)
            held.append((text, None))
        assert database.check() == []
    everything = [tokens for text, _ in held for tokens in text]
    assert table(database.path) == reference.count(everything, settings["order"])
    afresh = store(everything, "afresh.db", **settings)
    assert afresh.stats()["complete"]
    assert contents(database.path) == contents(afresh.path)


@pytest.mark.parametrize("budget", SLOW_WHEN_TINY)
def test_statistics_hold_while_counts_arrive_an_order_at_a_time(store, squeeze, budget):
    squeeze(budget)
    whole = store(random_sentences(5), "whole.db")
    database = store(order=3)
    for n in (3, 1, 2):
        whole.export(f"{n}.csv", min_order=n, order=n)
        database.import_counts(f"{n}.csv")
        assert database.check() == []
        assert database.stats()["complete"] == (n == 2)
    assert contents(database.path) == contents(whole.path)


@pytest.mark.slow
@pytest.mark.parametrize("tokenizer", ["words", "words-1", "whitespace", "chars", "icu", "jieba"])
@pytest.mark.parametrize("lowercase", [False, True])
def test_files_and_single_sentences_are_tokenized_alike(store, write, squeeze, tokenizer, lowercase):
    squeeze(SPILLING)
    generator = random.Random(7)
    parts = [*"aB1.,'- \t\0\xa0\u3000我爱猫。\u0301\u200d👍Σ", "  ", " <s> ", " </s> ", " <unk> ", "<s>", "</S>"]
    parts += [*"’_#@:İแมกิコーをｶﾞﬁ\u00ad\u0640\u200b\r\x1b", "\r\n", "\x1b[31m", "http://", "a@b.", "e.g.", "<unk>"]
    lines = ["".join(generator.choices(parts, k=generator.randint(0, 14))) for _ in range(400)]
    unspaced = [part for part in parts if not set(part) & set(" \t\0\xa0\u3000\r")]
    lines += ["".join(generator.choices(unspaced, k=900)) for _ in range(5)]  # these are cut into several chunks
    database = store(tokenizer=tokenizer, lowercase=lowercase)
    database.ingest(write("a.txt", "\n".join(lines)))
    sentences = [[]]
    for token in (token for line in lines for token in [*database.tokenizer.tokens(line), "</s>"]):
        sentences.append([]) if token == "</s>" else sentences[-1].append(token)
    assert table(database.path) == reference.count(sentences, 3)
    assert database.check() == []

    words, ids = encode_sentences(lines, database.tokenizer)
    scored = groupby(words.take(ids).to_pylist(), "</s>".__eq__)
    assert [list(tokens) for is_end, tokens in scored if not is_end] == [tokens for tokens in sentences if tokens]
    assert table(store(lines, "added.db", tokenizer=tokenizer, lowercase=lowercase).path) == table(database.path)


def test_adding_long_ngrams_of_many_words(store):
    """The n-grams that are remembered as new then take more than 32 bits."""
    first, second = (random_sentences(seed, 300, vocabulary=5000) for seed in (1, 2))
    database = store(first, order=5)
    database.add(second + first[:50])
    assert table(database.path) == reference.count(first + second + first[:50], 5)


@pytest.mark.parametrize("seed", range(4))
def test_top_is_the_true_top(store, write, seed):
    database = store(random_sentences(seed, 4000, vocabulary=10 + 200 * seed), order=3 + seed % 2)
    database.export("cut.counts", min_count=3)
    cut = store(name="cut.db", order=database.settings.order)
    cut.import_counts("cut.counts")
    for each in (database, cut):
        rows = sorted(table(each.path).items(), key=lambda row: (-row[1], row[0]))
        for n in range(1, each.settings.order + 1):
            expected = [(context, word, count) for (order, context, word), count in rows if order == n]
            for k in (1, 4, 30, 400):
                assert [row[:3] for row in each.top(k, order=n)] == expected[:k]
