"""The peers' ways to do our jobs: `python peers.py NAME INPUT OUTPUT`.

For each order, a counter prints its number of n-grams and the sum of their squared counts, which ours must match.
"""

import sys


def duckdb(corpus: str, output: str) -> list[tuple[int, int]]:
    import duckdb

    connection = duckdb.connect(output, config={"memory_limit": "1GB"})
    connection.execute(
        """CREATE TABLE ngrams AS
        WITH sentences AS (
            SELECT ['<s>', '<s>'] || string_split(line, ' ') || ['</s>'] AS tokens
            FROM read_csv(?, columns = {line: 'TEXT'}, delim = '\x01', quote = '', escape = '', header = false)
            WHERE line != ''),
        windows AS (
            SELECT unnest(tokens[1:-3]) AS a, unnest(tokens[2:-2]) AS b, unnest(tokens[3:]) AS word FROM sentences)
        SELECT 1 AS "order", '' AS context, word, count(*) AS count FROM windows GROUP BY word
        UNION ALL SELECT 2, b, word, count(*) FROM windows GROUP BY b, word
        UNION ALL SELECT 3, a || ' ' || b, word, count(*) FROM windows GROUP BY a, b, word
        ORDER BY 1, 2, 3""",
        [corpus],
    )
    return connection.execute(
        'SELECT count(*), sum(count * count) FROM ngrams GROUP BY "order" ORDER BY "order"'
    ).fetchall()


def nltk(corpus: str, output: str) -> list[tuple[int, int]]:
    from nltk.lm import MLE
    from nltk.lm.preprocessing import padded_everygram_pipeline

    with open(corpus, encoding="utf-8") as lines:
        model = MLE(3)
        model.fit(*padded_everygram_pipeline(3, [line.split() for line in lines if line.strip()]))
    counts = [count for word, count in model.counts.unigrams.items() if word not in ("<s>", "</s>")]
    return [(len(counts), sum(count * count for count in counts))]  # it pads differently, so only words compare


def kenlm_filter(records: str, output: str, model: str) -> int:
    import json

    import kenlm

    score, entropies = kenlm.Model(model).score, []
    with open(records, encoding="utf-8") as lines:
        for line in lines:
            sentences = json.loads(line)["text"].split("\n")
            tokens = sum(len(sentence.split()) + 1 for sentence in sentences)
            entropies.append(-sum(map(score, sentences)) / tokens)
    worst = sorted(entropies)[round(len(entropies) / 3) - 1]
    with open(records, encoding="utf-8") as lines, open(output, "w", encoding="utf-8") as chosen:
        chosen.writelines(line for line, entropy in zip(lines, entropies) if entropy <= worst)
    return len(entropies)


if __name__ == "__main__":
    print({"duckdb": duckdb, "nltk": nltk, "kenlm_filter": kenlm_filter}[sys.argv[1]](*sys.argv[2:]))
