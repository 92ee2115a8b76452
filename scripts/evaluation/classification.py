"""Authorship, genre, subjectivity and sentiment."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from evaluation.bench import Bench, agreement, run, table

Labelled = Sequence[Sequence[str]]  # a label and a text in each row


def _by_label(rows: Labelled) -> dict[str, list[str]]:
    texts = defaultdict(list)
    for label, text in rows:
        texts[label].append(text)
    return texts


def _naive_bayes(train: Labelled, test: Labelled, features: int | None) -> list[str]:
    """Multinomial, adding one, on the commonest tokens."""
    counts = {label: Counter(" ".join(texts).lower().split()) for label, texts in _by_label(train).items()}
    kept = dict(sum(counts.values(), Counter()).most_common(features))
    totals = {label: len(kept) + sum(own[word] for word in kept) for label, own in counts.items()}

    def best(text: str) -> str:
        words = [word for word in text.lower().split() if word in kept]
        return max(counts, key=lambda label: sum(math.log((counts[label][w] + 1) / totals[label]) for w in words))

    return [best(text) for _, text in test]


def _tuned_naive_bayes(train: Labelled, test: Labelled) -> list[str]:
    """scikit-learn's, on the tf-idf of words and pairs, with its smoothing chosen by cross-validation."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.model_selection import GridSearchCV
    from sklearn.naive_bayes import MultinomialNB

    vectorizer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\S+")
    search = GridSearchCV(MultinomialNB(), {"alpha": [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1]}, cv=3)
    search.fit(vectorizer.fit_transform(text for _, text in train), [label for label, _ in train])
    return search.predict(vectorizer.transform(text for _, text in test)).tolist()


def compare(bench: Bench, name: str, train: Labelled, test: Labelled) -> str:
    stores = [bench.store(f"{name}/{label}", texts) for label, texts in _by_label(train).items()]
    result, truth = run("classify", "-", *stores, stdin=(text for _, text in test)), [label for label, _ in test]
    every, commonest = (agreement(_naive_bayes(train, test, features), truth) for features in (None, 500))
    tuned = agreement(_tuned_naive_bayes(train, test), truth)
    return (
        f"{agreement(result.column('label'), truth)} in {result.seconds:.1f} s; "
        f"naive Bayes on all tokens {every}, on the 500 commonest {commonest}, tuned on tf-idf {tuned}"
    )


def classify(bench: Bench) -> Iterator[str]:
    for name in ("authorship", "genre", "subjectivity", "sentiment"):
        train = table(bench.data / name / "train.tsv")
        for test in sorted((bench.data / name).glob("test*.tsv")):
            yield f"{name}/{test.name}: {compare(bench, name, train, table(test))}"
    first = train[0][0]
    uneven = [row for row in train if row[0] != first] + [row for row in train if row[0] == first][::10]
    yield f"{name}, one store 10 times smaller: {compare(bench, f'{name}-uneven', uneven, table(test))}"
