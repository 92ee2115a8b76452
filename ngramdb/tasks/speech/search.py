"""The beam search. It keeps a few *hypotheses*, each of which is the paths that spell one text and end in one label.

A hypothesis's score is the natural logarithm of those paths' probability, plus what its words are worth. An unfinished
word is charged the best unigram that it could still become, so that it can be compared with finished ones.
In each frame:

1. Choose the labels that are likely enough to try.
2. If one of them starts a word, have the model score the word that each hypothesis would then finish.
3. Extend each hypothesis by each label, and add up the candidates that are the same.
4. Keep the best. If they are too many, drop first those that differ from a better one only in the distant past.

After the last frame come two steps of the same kind: one ends the last word, and one scores </s>.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ngramdb.models.tables.compiling import compiled, inlined
from ngramdb.models.tables.look_up import combine
from ngramdb.models.tables.scoring import score_run
from ngramdb.support.arrays import MISSING, Floats, Ints
from ngramdb.tasks.speech.lexicon import END_ID, LEAST_LOG10, ROOT, START_ID, UNKNOWN_ID, Lexicon, child_of

BLANK = 0
_MOST_LABELS_TRIED = 40
_MARGIN = 2.0
_LN_10 = math.log(10)
_SPACE = np.uint64(ord(" "))


class Weights(NamedTuple):
    alpha: float
    beta: float
    hot: float  # the bonus for a hot word
    unlisted: float  # in log10, what a word that the model lacks gets besides the probability of <unk>
    unlisted_letter: float  # and what it gets for each letter


class Limits(NamedTuple):
    order: int
    beam: int
    alike: int  # how many hypotheses stay that differ only in the past
    labels: float  # how far below a frame's best label another is still tried
    window: float  # how far below the best hypothesis another stays


HYPOTHESIS = np.dtype(
    [
        ("acoustic", np.float64),
        ("finished", np.float64),  # what its finished words are worth
        ("unfinished", np.float64),  # what the next one is charged so far
        ("log10", np.float64),  # the model's score of that word if it ended here, or NaN until that is needed
        ("text", np.uint64),  # a hash
        ("label", np.int32),
        ("node", np.int32),  # of the unfinished word: `ROOT` if there is none, and `MISSING` if no word starts so
        ("letters", np.int32),  # in that word
        ("step", np.int32),  # its last
        ("word_step", np.int32),  # the last of its steps that finished a word
        ("last_frame", np.int32),  # the last in which a label spelled something
        ("parent", np.int32),  # in a candidate that takes a new step, the hypothesis that it extends. Else `MISSING`
    ],
    align=True,
)
STEP = np.dtype([(name, np.int32) for name in ("before", "label", "frame", "last_frame_before", "word", "word_before")])
"""A label that was added to a text. If that finished a word, it has the word's id, and the step of the word before."""

FRAME, KEPT, STEPS = range(3)  # the places in `Search.progress`


class Search(NamedTuple):
    frames: Floats
    hypotheses: Any
    steps: Any
    progress: Ints  # the next frame, and how many hypotheses and steps there are
    questions: Ints  # shape (beam, order): word ids, of which the model is to score the last
    askers: Ints  # for each question, its hypothesis

    @classmethod
    def of(cls, frames: Floats, limits: Limits) -> "Search":
        hypotheses, steps = np.zeros(limits.beam, HYPOTHESIS), np.empty(limits.beam * (len(frames) + 1) + 1, STEP)
        hypotheses["log10"][0], steps[0] = math.nan, (0, BLANK, 0, 0, START_ID, 0)
        questions, askers = np.empty((limits.beam, limits.order), np.int32), np.empty(limits.beam, np.int32)
        return cls(frames, hypotheses, steps, np.array([0, 1, 1], np.int64), questions, askers)


@inlined
def score_of(hypothesis: Any) -> float:
    return hypothesis["acoustic"] + hypothesis["finished"] + hypothesis["unfinished"]


@compiled
def advance(
    data: Ints, tables: Any, index: Ints, search: Search, lexicon: Lexicon, weights: Weights, limits: Limits
) -> int:
    """Run to the end, and return 0. A model with no tables must answer in Python, so this may stop early.

    It then returns how many `questions` it has. Set the `log10` of their `askers`, and call it again.
    """
    frames, hypotheses, progress = search.frames, search.hypotheses, search.progress
    labels, chances = np.empty(_MOST_LABELS_TRIED, np.int32), np.empty(_MOST_LABELS_TRIED)
    candidates = np.empty(limits.beam * min(frames.shape[1], _MOST_LABELS_TRIED), HYPOTHESIS)
    slots = np.empty((4 * len(candidates), 2), np.int64)
    while progress[FRAME] <= len(frames) + 1:
        is_last = progress[FRAME] > len(frames)
        if progress[FRAME] < len(frames):
            tried, window = (
                _choose_labels(frames[progress[FRAME]], limits.labels, labels, chances),
                _window(search, limits),
            )
        else:
            labels[0], chances[0], tried, window = len(lexicon.labels) - 1, 0.0, 1, math.inf
        asked = _ask(search, lexicon, labels[:tried], chances, window, is_last)
        if asked and not len(tables):
            return asked
        if asked:
            _answer(data, tables, index, search, lexicon.hashes, asked)
        if is_last:
            for hypothesis in hypotheses[: progress[KEPT]]:
                hypothesis["finished"] += weights.alpha * _LN_10 * hypothesis["log10"]
        else:
            count = _extend(search, lexicon, weights, labels[:tried], chances, window, candidates, slots)
            _keep_best(search, lexicon.nodes, limits, window, candidates[:count], slots)
        progress[FRAME] += 1
    return 0


@inlined
def _window(search: Search, limits: Limits) -> float:
    """If the beam is full, candidates far below its last hypothesis would hardly get in, and are not worth making."""
    if search.progress[KEPT] < limits.beam:
        return limits.window
    best, worst = -math.inf, math.inf
    for hypothesis in search.hypotheses:
        best, worst = max(best, score_of(hypothesis)), min(worst, score_of(hypothesis))
    return min(best - worst + _MARGIN, limits.window)


@inlined
def _choose_labels(frame: Floats, depth: float, labels: Ints, chances: Floats) -> int:
    """Fill `labels` with the best, from the best down, and `chances` with their log probabilities. Return how many."""
    best, count = -math.inf, 0
    for chance in frame:
        best = max(best, chance)
    for label, chance in enumerate(frame):
        if chance >= best - depth and (count < len(labels) or chance > chances[-1]):
            count = min(count + 1, len(labels))
            place = count - 1
            while place and chances[place - 1] < chance:
                labels[place], chances[place], place = labels[place - 1], chances[place - 1], place - 1
            labels[place], chances[place] = label, chance
    return count


@inlined
def _word_at(nodes: Any, node: int) -> int:
    return UNKNOWN_ID if node == MISSING else nodes[node]["word"]


@inlined
def _ask(search: Search, lexicon: Lexicon, labels: Ints, chances: Floats, window: float, is_last: bool) -> int:
    """Write a question for each hypothesis that may finish its word in this frame and stay in the window."""
    loss, asked = math.inf, 0  # of the best label that starts a word, against the best of all
    for place, label in enumerate(labels):
        if lexicon.labels[label]["starts_word"]:
            loss = min(loss, chances[0] - chances[place])
    if loss == math.inf:
        return 0
    hypotheses, best = search.hypotheses[: search.progress[KEPT]], -math.inf
    for hypothesis in hypotheses:
        best = max(best, score_of(hypothesis))
    for number, hypothesis in enumerate(hypotheses):
        has_word = is_last or hypothesis["node"] != ROOT
        if has_word and math.isnan(hypothesis["log10"]) and score_of(hypothesis) - loss >= best - window:
            question, step = search.questions[asked], hypothesis["word_step"]
            question[-1] = END_ID if is_last else _word_at(lexicon.nodes, hypothesis["node"])
            for place in range(len(question) - 2, -1, -1):
                question[place], step = search.steps[step]["word"], search.steps[step]["word_before"]
            search.askers[asked], asked = number, asked + 1
    return asked


@compiled
def _answer(data: Ints, tables: Any, index: Ints, search: Search, hashes: Ints, asked: int) -> None:
    order = search.questions.shape[1]
    words, starts = np.empty(asked * order, np.uint64), np.empty(asked * order, np.bool_)
    for place in range(asked * order):
        id_ = search.questions[place // order, place % order]
        words[place], starts[place] = hashes[id_], id_ == START_ID or place % order == 0
    log10, _ = score_run(data, tables, index, words, starts)
    for row in range(asked):
        answer = log10[row * order + order - 1]
        search.hypotheses[search.askers[row]]["log10"] = (
            min(answer, -LEAST_LOG10) if answer > LEAST_LOG10 else LEAST_LOG10
        )


@inlined
def _slot_of(slots: Ints, key: Any) -> Any:
    """In a hash table whose length is a power of two, the key's row, which holds the key and a value: at first 0."""
    row = np.int64(key) & (len(slots) - 1)
    while slots[row, 1] and slots[row, 0] != np.int64(key):
        row = (row + 1) & (len(slots) - 1)
    slots[row, 0] = np.int64(key)
    return row


@inlined
def _clear(slots: Ints, keys: int) -> int:
    """Empty enough rows for a hash table of so many keys, and return how many."""
    size = 2
    while size < 2 * keys:
        size *= 2
    for row in range(size):
        slots[row, 1] = 0
    return size


@inlined
def _extend(
    search: Search,
    lexicon: Lexicon,
    weights: Weights,
    labels: Ints,
    chances: Floats,
    window: float,
    candidates: Any,
    slots: Ints,
) -> int:
    """Fill `candidates`, and return how many there are."""
    frame, count, best = search.progress[FRAME], 0, -math.inf
    slots = slots[: _clear(slots, search.progress[KEPT] * len(labels))]
    for place, label in enumerate(labels):
        for number in range(search.progress[KEPT]):
            if (
                score_of(search.hypotheses[number]) + chances[place] + max(weights.beta, 0) + weights.hot
                < best - window
            ):
                continue
            candidates[count] = search.hypotheses[number]
            candidate = candidates[count]
            is_new = label != BLANK and label != candidate["label"]
            if is_new and not _spell(candidate, label, lexicon, weights):
                continue
            candidate["acoustic"] += chances[place]
            candidate["label"], candidate["parent"] = label, number if is_new else MISSING
            if lexicon.labels[label]["letters"]:
                candidate["last_frame"] = frame
            row = _slot_of(slots, combine(candidate["text"], np.uint64(label + 256)))
            if slots[row, 1]:  # the times of the likelier paths stand for all
                same = candidates[slots[row, 1] - 1]
                total = np.logaddexp(same["acoustic"], candidate["acoustic"])
                if candidate["acoustic"] > same["acoustic"]:
                    candidates[slots[row, 1] - 1] = candidate
                same["acoustic"] = total
            else:
                count = slots[row, 1] = count + 1
            best = max(best, score_of(candidates[slots[row, 1] - 1]))
    return count


@inlined
def _spell(candidate: Any, label: int, lexicon: Lexicon, weights: Weights) -> bool:
    """Add the label to the text. That fails if it would finish a word that was too poor to be asked about."""
    nodes, about, scale = lexicon.nodes, lexicon.labels[label], weights.alpha * _LN_10
    if about["starts_word"] and candidate["node"] != ROOT:
        if math.isnan(candidate["log10"]):
            return False
        candidate["finished"] += scale * candidate["log10"] + weights.beta
        if _word_at(nodes, candidate["node"]) == UNKNOWN_ID:
            candidate["finished"] += scale * (weights.unlisted + weights.unlisted_letter * candidate["letters"])
        elif nodes[candidate["node"]]["heat"] == 1:
            candidate["finished"] += weights.hot
        candidate["text"], candidate["node"], candidate["letters"] = combine(candidate["text"], _SPACE), ROOT, 0
        candidate["word_step"] = MISSING  # until its step is written
    for place in range(about["start"], about["stop"]):
        candidate["text"] = combine(candidate["text"], np.uint64(lexicon.spellings[place]))
        candidate["node"] = child_of(nodes, candidate["node"], lexicon.spellings[place])
    node = candidate["node"]
    candidate["letters"] += about["letters"]
    candidate["log10"], candidate["unfinished"] = math.nan, 0
    if node == MISSING:
        log10 = lexicon.unknown + weights.unlisted + weights.unlisted_letter * candidate["letters"]
        candidate["unfinished"] = scale * log10 + weights.beta
    elif node != ROOT:
        candidate["unfinished"] = scale * nodes[node]["best"] + weights.beta + weights.hot * nodes[node]["heat"]
    return True


@compiled
def _keep_best(search: Search, nodes: Any, limits: Limits, window: float, candidates: Any, slots: Ints) -> None:
    hypotheses, steps, progress = search.hypotheses, search.steps, search.progress
    scores, rows, inside = np.empty(len(candidates)), np.empty(len(candidates), np.int64), 0
    best = -math.inf
    for candidate in candidates:
        best = max(best, score_of(candidate))
    for row, candidate in enumerate(candidates):
        if not score_of(candidate) < best - window:
            scores[inside], rows[inside], inside = -score_of(candidate), row, inside + 1
    is_crowded, kept = inside > limits.beam, 0
    if is_crowded:
        rows, slots = rows[np.argsort(scores[:inside])], slots[: _clear(slots, inside)]

    for place in range(inside):
        candidate = candidates[rows[place]]
        if candidate["parent"] != MISSING:
            _take_step(candidate, hypotheses[candidate["parent"]], steps, progress, nodes)
        if is_crowded:
            state, step = (
                combine(np.uint64(candidate["node"] + 2), np.uint64(candidate["label"])),
                candidate["word_step"],
            )
            for _ in range(limits.order - 1):
                state, step = combine(state, np.uint64(steps[step]["word"])), steps[step]["word_before"]
            row = _slot_of(slots, state)
            slots[row, 1] += 1
            if slots[row, 1] > limits.alike:
                continue
        progress[STEPS] += candidate["parent"] != MISSING
        rows[kept], kept = rows[place], kept + 1
        if kept == limits.beam:
            break
    for number in range(kept):
        hypotheses[number] = candidates[rows[number]]
    progress[KEPT] = kept


@inlined
def _take_step(candidate: Any, parent: Any, steps: Any, progress: Ints, nodes: Any) -> None:
    """Write the next step, which the caller may yet drop."""
    step = steps[progress[STEPS]]
    step["before"], step["label"], step["frame"] = parent["step"], candidate["label"], progress[FRAME]
    step["last_frame_before"], candidate["step"] = parent["last_frame"], progress[STEPS]
    if candidate["word_step"] == MISSING:
        step["word"], step["word_before"] = _word_at(nodes, parent["node"]), parent["word_step"]
        candidate["word_step"] = progress[STEPS]
