"""A damaged file gives some text or an `InputError`, and never any other exception."""

import random
import re

import pytest
from helpers import sentences_of

from ngramdb.errors import InputError

SOUND = {
    "xml": """<!DOCTYPE rss [<!ENTITY e "x">]><rss><description>&lt;p>a</description><p x="a">a<choice><sic>b</sic>
        <corr>&e;</corr></choice><lb break="no"/><w>c</w><del>d</del></p></rss>""",
    "html": "<meta charset=gbk><pre>a\n<b>b</b></pre><ruby>c<rt>d<p x=a>e<sup>1</sup><svg><a href=x>f</a></svg><br>",
    "jsonl": '{"p": {"x": ["a", {"type": "text", "text": "b"}]}, "text": 1}\n{"p": [{"x": null}], "text": "c"}\n',
    "srt": "1\n00:00:01,000 --> 00:00:02,000\n<i>a</i>\nb\n\n2\n00:00:02,000 --> 00:00:03,000\nb\n{\\an8}&#65;\n",
    "vtt": "WEBVTT\n\n00:01.000 --> 00:02.000\n \na<00:00:01.5><c> b</c>\n\n00:02.000 --> 00:02.010\na b\n",
    "conllu": "# newdoc id = a\n1-2\ta\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No\n1\ta\tb\tX\tY\tA=B\t0\tr\t0:r\t_\n\n",
    "csv": 'A title\n\nid|text\n1|"a\nb"\n2|c, d; e\n',
    "kaldi": "a-001 b c\na-002\n",
}
FIELDS = {"xml": ["p", "p@x"], "html": ["p", "p@x"], "jsonl": ["p.x"], "conllu": ["lemma"]}


def damaged(generator, text):
    pieces = re.findall(r"<[^<>]*>|\w+|\W", text)
    for _ in range(generator.randint(1, 4)):
        start = generator.randrange(len(pieces))
        others = generator.choices([*pieces, "\r", "\0", "\ufeff", "é", "9" * 30], k=generator.randint(0, 2))
        pieces[start : start + generator.randint(0, 2)] = others
    return "".join(pieces)


@pytest.mark.parametrize("format", SOUND)
def test_damage(write, format):
    generator, read = random.Random(format), 0
    for _ in range(300):
        content = damaged(generator, SOUND[format])
        name = write(generator.choice([f"a.{format}", f"a.{format}", "a.txt"]), content)
        try:
            read += bool(sentences_of(name, field=generator.choice([None, *FIELDS.get(format, [])])))
        except InputError as error:
            assert name in str(error), content
    assert read > 10
