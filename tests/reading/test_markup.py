"""HTML gives what a browser shows, and XML its reading text. Words neither fuse nor fall apart."""

import random

import pytest
import reference
from helpers import select, sentences_of, split, table

from ngramdb.errors import InputError

HTML = {
    "<p>one</p><!--><p>two</p>": ["one", "two"],
    "<p>one<!---><p>two": ["one", "two"],
    "<svg><path d='x'><p>one<p>two": ["one", "two"],
    "<ruby>one<rt>no<p>two": ["one", "two"],
    "one</br>two": ["one", "two"],
    "one<!-- <script>while (n-- >0) no()</script> --> two": ["one two"],
    "<script><!-- <script>no</script> no --></script>one": ["one"],
    "stress<sup><a href='#r'>12</a></sup> is bad": ["stress 12 is bad"],
    "stress<sup>12</sup>, then": ["stress 12, then"],
    "<a>Home</a><a>Teas</a>": ["Home Teas"],
    "<a href=a>home</a><a href=b>teas</a>": ["home teas"],
    "<span>Home</span><span>Teas</span>": ["Home Teas"],
    "2<sup>nd</sup> M<sup>me</sup> H<sub>2</sub>O": ["2nd Mme H2O"],
    "<a href=a>cat</a>s <b>T</b>ea <span>gar</span><span>den</span> in<wbr>side": ["cats Tea garden inside"],
    "<a href=a>中国</a><a href=b>人民</a>": ["中国人民"],
    "one<img src=a>two<input>three": ["one two three"],
    "<table><tr><td>one<td>two</table><select><option>three<option>four</select>": ["one", "two", "three", "four"],
    "<button>one</button><button>two</button><label>three</label><label>four</label>": ["one", "two", "three four"],
    "<p hidden>no</p><noscript><p>no</noscript><iframe><p>no</iframe>one": ["one"],
    "<pre>one\n<b>two\nthree</b></pre>four\nfive": ["one", "two", "three", "four five"],
    "<title>a <b> c</title><textarea><p>one</textarea>": ["a <b> c", "<p>one"],
    "if a < b &amp c&nbsp;&#x41;&notit;": ["if a < b & c A¬it;"],
}
XML = {
    "<p>see <choice><sic>teh</sic><corr>the</corr></choice> tea</p>": ["see the tea"],
    "<p><choice> <expan>doctor</expan> <abbr>dr</abbr> </choice> who</p>": ["doctor who"],
    '<p>gar<lb break="no"/>den gar-\n <lb break="no"/>den one<lb/>two</p>': ["garden garden one two"],
    "<p>a <app><rdg>hot</rdg><lem>green</lem><rdg>black</rdg></app> tea</p>": ["a green tea"],
    "<p>a <app><rdg>green</rdg><rdg>black</rdg></app> tea</p>": ["a green tea"],
    "<p>a <del>black</del><add>green</add> t<del>o</del>ea<fw>12 TEA</fw> cup</p>": ["a green tea cup"],
    "<text><u><w>the</w> <w>tea</w></u><u><w>yes</w></u></text>": ["the tea", "yes"],
    "<a><turn><w>the</w><w>tea</w></turn><turn><w>is</w><name><w>hot</w></name></turn></a>": ["the tea", "is hot"],
    "<a><s><phr><w>the</w><w>tea</w></phr><phr><w>is</w></phr><pc>.</pc></s></a>": ["the tea is."],
    "<a><line><x>the</x> tea <y>is</y></line><line>hot</line></a>": ["the tea is", "hot"],
    "<p>see<table><tr><td>green</td><td>tea</td></tr></table>black<fig><label>coffee</label></fig></p>": [
        *("see", "green", "tea", "black", "coffee")
    ],
    "<p>one<break/>two<unknown/>three</p>": ["one two three"],
    "<p>stress<xref>12</xref> <given>Pat</given><surname>Lee</surname> <italic>tea</italic>s</p>": [
        "stress 12 Pat Lee teas"
    ],
    "<p>caf&eacute;&nbsp;noir</p>": ["café noir"],
    "<a><title>one</title><body>two</body></a>": ["one", "two"],
    '<feed><summary type="text">if a&lt;b then stop</summary></feed>': ["if a<b then stop"],
    '<feed><content type="html">&lt;p>one&lt;p>two</content></feed>': ["one", "two"],
}


@pytest.mark.parametrize("markup", HTML)
def test_html(write, markup):
    assert sentences_of(write("a.html", markup)) == HTML[markup]


@pytest.mark.parametrize("markup", XML)
def test_xml_wherever_it_is_cut(write, monkeypatch, markup):
    for size in (2**20, 1, 3, 7):
        monkeypatch.setattr("ngramdb.support.budget.Budget.read_bytes", size)
        assert sentences_of(write("a.xml", markup)) == XML[markup]


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (b'<meta name="description" content="use charset=koi8-r"><meta charset=latin1>caf\xe9', "café"),
        (b'<!-- <meta charset=koi8-r> --><meta http-equiv=Content-Type content="a; charset=cp1252">\xe9', "é"),
        ("<meta charset=gb2312>㐀茶".encode("gb18030"), "㐀茶"),
        (b"<meta charset=iso-8859-1>\x93tea\x94\x9d", "“tea”"),
        ("<meta charset=shift_jis>①茶".encode("cp932"), "①茶"),
        ("<meta charset=euc-kr>똠".encode("cp949"), "똠"),
        (b"<meta charset=utf-16>tea", "tea"),
    ],
)
def test_a_page_is_decoded_as_a_browser_does(write, content, text):
    assert [line.rstrip("\x9d") for line in sentences_of(write("a.html", content))] == [text]


@pytest.mark.parametrize("suffix", ["xml", "html", "xhtml"])
def test_a_field_names_elements_or_an_attribute(store, write, suffix):
    root = "html" if suffix == "xhtml" else "corpus"
    name = f"a.{suffix}"
    write(name, f'<{root}>no <said who="x" say="a b">one <i>two</i></said> no <said who="y">three</said></{root}>')
    assert sentences_of(name, field="said@say") == ["a b"]
    with pytest.raises(InputError, match="'said'"):
        sentences_of(name, field="nosuch")
    database = store(keep_text=True)
    database.ingest(name, field="said", keep="who")
    assert table("test.db") == reference.count(split(["one two", "three"]), 3)
    assert [point[1:3] for point in database.trend("three", "who")] == [("x", 0), ("y", 1)]
    assert select("test.db", "SELECT field FROM sources") == [("said",)]


def test_a_page_is_held_whole_only_within_the_memory(cli, write):
    write("a.html", "<p>tea" * 500_000)
    assert cli("ingest", "a.db", "a.html", "--memory", "300M").failed("a.html", "--memory")
    assert cli("ingest", "a.db", write("deep.html", "<div>" * 30_000)).failed("deep.html", "nested")


@pytest.mark.parametrize("seed", range(5))
def test_words_between_any_tags_are_all_kept_whole(write, seed):
    generator = random.Random(seed)
    names = ["p", "div", "w", "hi", "u", "s", "note", "foo", "bar", "sup", "td", "name"]
    words = (f"w{number}" for number in range(10**6))

    def element(depth):
        name = generator.choice(names)
        parts = [
            element(depth - 1) if depth and generator.random() < 0.6 else f" {next(words)} "
            for _ in range(generator.randint(1, 4))
        ]
        return f"<{name}>{''.join(parts)}</{name}>"

    markup = "<root>" + "".join(element(5) for _ in range(20)) + "</root>"
    expected = [f"w{number}" for number in range(int(next(words)[1:]))]
    for format in ("xml", "html"):
        assert " ".join(sentences_of(write("a", markup), format=format)).split() == expected
