"""The keystrokes that five suggestions save, beside presage trained on the same text.

Suggestions come before each letter of each word. Taking one costs a key and adds the space. All is in lower case,
neither side learns as it goes, and tokens that are not letters alone are context only.
"""

import ctypes
import subprocess
import time
from collections.abc import Callable, Iterator

import ngramdb
from evaluation.bench import WHITESPACE, Bench, lines

SUGGESTIONS = 5
_SENTENCES = 100

Suggest = Callable[[list[str], str], list[str]]  # from the words so far and the start of the next

_PROFILE = """<?xml version="1.0" encoding="UTF-8"?>
<Presage>
  <PredictorRegistry><PREDICTORS>DefaultSmoothedNgramPredictor</PREDICTORS></PredictorRegistry>
  <ContextTracker><ONLINE_LEARNING>no</ONLINE_LEARNING></ContextTracker>
  <Selector><SUGGESTIONS>{}</SUGGESTIONS><REPEAT_SUGGESTIONS>yes</REPEAT_SUGGESTIONS></Selector>
  <Predictors><DefaultSmoothedNgramPredictor><DBFILENAME>{}</DBFILENAME></DefaultSmoothedNgramPredictor></Predictors>
</Presage>"""


class _Presage:
    def __init__(self, bench: Bench) -> None:
        counts, profile = bench.work / "presage.db", bench.work / "presage.xml"
        if not counts.exists():
            for n in "123":
                command = ["text2ngram", "-n", n, "-l", "-f", "sqlite", "-a", "-o", str(counts), str(bench.train)]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        profile.write_text(_PROFILE.format(SUGGESTIONS, counts))
        self._library, self._handle = ctypes.CDLL("libpresage.so.1"), ctypes.c_void_p()
        self._past, self._future = ctypes.create_string_buffer(2**16), ctypes.create_string_buffer(1)
        self._stream = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(lambda buffer: buffer)
        streams = (self._stream, self._past, self._stream, self._future)
        if self._library.presage_new_with_config(*streams, bytes(profile), ctypes.byref(self._handle)):
            raise RuntimeError(f"presage did not start with {profile}")

    def __call__(self, before: list[str], prefix: str) -> list[str]:
        self._past.value = " ".join([*before, prefix]).encode()
        result = ctypes.POINTER(ctypes.c_char_p)()
        if self._library.presage_predict(self._handle, ctypes.byref(result)):
            raise RuntimeError(f"presage failed after {before}")
        words: list[str] = []
        while word := result[len(words)]:
            words.append(word.decode(errors="replace"))
        self._library.presage_free_string_array(result)
        return words


def _saved(suggest: Suggest, sentences: list[list[str]]) -> str:
    plain = pressed = asked = 0
    start = time.process_time()
    for words in sentences:
        for place, word in enumerate(words):
            if word.isalpha():
                typed = next((n for n in range(len(word)) if word in suggest(words[:place], word[:n])), len(word))
                plain, pressed, asked = plain + len(word) + 1, pressed + typed + 1, asked + min(typed + 1, len(word))
    milliseconds = 1000 * (time.process_time() - start) / asked
    return f"saves {1 - pressed / plain:.1%} of {plain:,} keystrokes; {milliseconds:.1f} ms of CPU a list"


def keystrokes(bench: Bench) -> Iterator[str]:
    test = lines(bench.test)
    sentences = [line.lower().split() for line in test[:: max(len(test) // _SENTENCES, 1)]]
    with ngramdb.open(bench.store("english-lower", bench.train, *WHITESPACE, "--lowercase")) as database:
        model = database.model()

        def suggest(before: list[str], prefix: str) -> list[str]:
            # A keyboard offers words, not marks or </s>, so it asks for some spares.
            return [word for word, _ in model.predict(before, 3 * SUGGESTIONS, prefix) if word.isalpha()][:SUGGESTIONS]

        yield f"ngramdb {_saved(suggest, sentences)}"
    yield f"presage {_saved(_Presage(bench), sentences)}"
