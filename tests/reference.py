"""Plain, slow definitions of what ngramdb computes. The tests compare the real thing with these."""

from collections import Counter, defaultdict
from functools import cache
from pathlib import Path


def count(sentences, order):
    """{(order, context, word): count} for sentences that are lists of tokens."""
    counts = Counter()
    for tokens in filter(None, sentences):
        for n in range(1, order + 1):
            padded = ["<s>"] * (n - 1) + [*tokens, "</s>"]
            for end in range(n, len(padded) + 1):
                counts[n, " ".join(padded[end - n : end - 1]), padded[end - 1]] += 1
    return dict(counts)


class Model:
    """Each smoothing method as its textbook recursion. N-grams with a count below `min_count` are cut off."""

    def __init__(self, sentences, order, smoothing="kneser-ney", k=1, min_count=1):
        self.order, self.smoothing, self.k = order, smoothing, k
        self.counts = Counter()
        for tokens in filter(None, sentences):
            padded = ("<s>", *tokens, "</s>")
            for end in range(2, len(padded) + 1):
                self.counts.update(padded[start:end] for start in range(max(end - order, 0), end))
        self.counts = Counter({gram: number for gram, number in self.counts.items() if number >= min_count})
        self.vocabulary = sorted({gram[0] for gram in self.counts if len(gram) == 1} | {"<unk>"})
        if smoothing == "kneser-ney":
            words_before = Counter(gram[1:] for gram in self.counts)
            for gram in self.counts:
                if len(gram) < order and gram[0] != "<s>":
                    self.counts[gram] = words_before[gram]
        self.followers = defaultdict(list)
        for gram, number in self.counts.items():
            self.followers[gram[:-1]].append(number)
        self.discounts = cache(self._discounts)

    def _discounts(self, n):
        t = Counter(number for gram, number in self.counts.items() if len(gram) == n)
        if all(t[k] for k in (1, 2, 3, 4)):
            y = t[1] / (t[1] + 2 * t[2])
            discounts = [k - (k + 1) * y * t[k + 1] / t[k] for k in (1, 2, 3)]
            if all(0 < discount < k for k, discount in enumerate(discounts, 1)):
                return [0, *discounts]
        return [0, 0.5, 1, 1.5]

    def probability(self, word, history):
        known = [token if token == "<s>" or (token,) in self.counts else "<unk>" for token in (*history, word)]
        return self._probability(tuple(known[-self.order :]))

    def _probability(self, gram):
        size = len(self.vocabulary)
        if not gram:
            return 1 / sum(self.followers[()]) if self.smoothing == "stupid-backoff" else 1 / size
        number, followers = self.counts[gram], self.followers[gram[:-1]]
        total, lower = sum(followers), self._probability(gram[1:])
        if self.smoothing != "kneser-ney":
            total = max(total, self.counts[("</s>",) if gram[:-1] == ("<s>",) else gram[:-1]])
        missing = total - sum(followers)
        if self.smoothing == "mle":
            return number / total if total else 0
        if self.smoothing == "add-k":
            return ((number or missing / (size - len(followers))) + self.k) / (total + self.k * size)
        if self.smoothing == "stupid-backoff":
            return number / total if number else 0.4 * lower
        if not total:
            return lower
        if self.smoothing == "witten-bell":
            return (number + (len(followers) + missing) * lower) / (total + len(followers))
        discounts = self.discounts(len(gram))
        freed = sum(discounts[min(follower, 3)] for follower in followers)
        return (number - discounts[min(number, 3)] + freed * lower) / total

    def token_probabilities(self, tokens):
        padded = ["<s>", *tokens, "</s>"]
        return [self.probability(padded[end], padded[:end]) for end in range(1, len(padded))]


def read_arpa(path):
    """{n-gram: (log10 probability, back-off)} for a file in exactly the form that ngramdb writes."""
    header, *sections, end = Path(path).read_text(encoding="utf-8").partition("\\data\\")[2].split("\n\n")
    assert end == "\\end\\\n"
    entries = {}
    for n, section in enumerate(sections, 1):
        title, *lines = section.split("\n")
        assert (title, header.split("\n")[n]) == (f"\\{n}-grams:", f"ngram {n}={len(lines)}")
        for log10, ngram, *backoff in (line.split("\t") for line in lines):
            assert len(backoff) == (n < len(sections))
            entries[ngram] = (float(log10), *map(float, backoff))
    return entries


def arpa_log10(entries, words):
    ngram = " ".join(words)
    if ngram in entries:
        return entries[ngram][0]
    return (*entries.get(" ".join(words[:-1]), (0,)), 0)[1] + arpa_log10(entries, words[1:])


def sums_by_context(entries):
    """The sum of all the probabilities after each context that the file lists, and after some that it lacks."""
    words = [ngram for ngram in entries if " " not in ngram and ngram != "<s>"]
    contexts = [[], ["<unk>", words[-1]], *(ngram.split() for ngram, values in entries.items() if len(values) > 1)]
    return [sum(10 ** arpa_log10(entries, [*context, word]) for word in words) for context in contexts]
