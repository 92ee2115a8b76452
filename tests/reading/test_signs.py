"""What is not running text is refused with its cause, and ordinary text, logs and code are not."""

import pytest
import reference
from helpers import ROOT, sentences_of, split, table

from ngramdb.errors import InputError

REFUSED = {
    "dump.xml": ("<mediawiki xmlns='x'><page><id>1</id><text>tea</text></page></mediawiki>", "wikiextractor"),
    "alto.xml": ("<?xml version='1.0'?>\n<!-- a --><alto><String CONTENT='tea'/></alto>", "ocr-transform"),
    "page.xml": ("<pc:PcGts xmlns:pc='x'><pc:Unicode>tea</pc:Unicode></pc:PcGts>", "ocr-transform"),
    "memory.xml": ("<!DOCTYPE tmx SYSTEM 'a.dtd'><tmx><tu><seg>tea</seg></tu></tmx>", "--field seg"),
    "talk.xml": ("<CHAT><u><w>tea<mor>n</mor></w></u></CHAT>", "pylangacq"),
    "tokens.xml": ("<text><s>\nThe\tDT\tthe\ntea\tNN\ttea\n</s></text>", "a token a line"),
    "posts.xml": ('<posts>\n<row Id="1" Body="How do I brew it?" />\n<row Id="2" Body="Hot" />\n</posts>', "row@Body"),
    "wiki.xml-p1p9": ("<mediawiki xmlns='x'><page><id>1</id></page></mediawiki>", "wikiextractor"),
    "memory.tmx": ('<?xml version="1.0"?><tmx><tu><seg>tea</seg></tu></tmx>', "--field seg"),
    "a.warc": ("WARC/1.0\r\nWARC-Type: warcinfo\r\n\r\ntea", "web archive"),
    "a.wet": ("WARC/1.1\nWARC-Type: conversion\n\ntea", "web archive"),
    "a.mbox": ("From pat@a.org Fri Jan  1 10:00:00 2027\nSubject: tea\n\ntea\n", "mailbox"),
    "a.ass": ("\ufeff[Script Info]\r\nTitle: tea\r\n", "SRT"),
    "a.sbv": ("0:00:01.000,0:00:02.000\ntea\n", "SRT"),
    "a.vrt": ('<text id="a">\n<s>\nThe\tDT\tthe\ntea\tNN\ttea\n</s>\n', "a token a line"),
    "eng.train": ("-DOCSTART- -X- -X- O\n\nEU NNP B-NP B-ORG\n", "a token a line"),
    "ner.txt": ("Pat B-PER\ndrinks O\n\ntea O\n", "a token a line"),
    "a.conllup": ("# global.columns = ID FORM NE\n1\ttea\t*\n", "CoNLL-U Plus"),
    "plus.conllu": ("# global.columns = ID FORM NE\n1\ttea\t*\n", "CoNLL-U Plus"),
    "wiki_00": ('<doc id="1" url="https://a.org" title="Tea">\nTea\n</doc>\n', "--json"),
    "text": ("spk1-utt001 turn the light on\nspk1-utt002 thanks\n", "--format kaldi"),
    "19.trans.txt": ("19-198-0000 TURN IT OFF\n19-198-0001 NOW\n", "--format kaldi"),
    "tabs.txt": ("19-198-0000\tTURN IT OFF\n19-198-0001\tNOW\n", "--format kaldi"),
    "aishell.txt": ("BAC009S0002W0122 而 对\nBAC009S0002W0123 也 成为\n", "--format kaldi"),
    "one.txt": ("spk1-utt001 turn the light on\n", "--format kaldi"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_with_its_cause(write, name):
    content, way_out = REFUSED[name]
    with pytest.raises(InputError, match=way_out):
        sentences_of(write(name, content))


def test_the_ways_out_give_right_counts(write):
    for name, options, expected in [
        ("dump.xml", {"field": "text"}, ["tea"]),
        ("memory.xml", {"field": "seg"}, ["tea"]),
        ("memory.tmx", {"format": "xml", "field": "seg"}, ["tea"]),
        ("posts.xml", {"field": "row@Body"}, ["How do I brew it?", "Hot"]),
        ("tabs.txt", {"format": "kaldi"}, ["TURN IT OFF", "NOW"]),
    ]:
        assert sentences_of(write(name, REFUSED[name][0]), **options) == expected


def test_a_list_of_utterances_grows_and_is_removed(store, write):
    database = store()
    database.ingest(write("text", "a-001 turn it\na-002\n\na-003 o"), format="kaldi")
    database.ingest(write("text", "a-001 turn it\na-002\n\na-003 on\n a-004\tnow\n"))
    assert table("test.db") == reference.count(split(["turn it", "on", "now"]), 3)
    database.remove("text")
    assert table("test.db") == {}


@pytest.mark.parametrize(
    "text",
    [
        "2027-01-01 it froze\n2027-01-02 it thawed\n",
        "2027-01-01T10:00:00Z started\n2027-01-01T10:00:01Z stopped\n",
        "20270101-1000 started\n20270101-1001 stopped\n",
        "01-02-2027 it froze\n02-02-2027 it thawed\n",
        "01-Jan-27 it froze\n02-Jan-27 it thawed\n",
        "10:00:01 started\n10:00:02 stopped\n",
        "10-00-01 started\n10-00-02 stopped\n",
        "I0102 10:00:01 started\nW0102 10:00:02 stopped\n",
        "1914-1918 the first war\n1939-1945 the second\n",
        "COVID-19 spread\nSARS-CoV-2 causes it\n",
        "COVID-19 spread fast\n",
        "0a1b2c3 Mend the tea\nd04e5f6 Brew it\n",
        "web-01 started\nweb-02 stopped\n",
        "From here on, it is 10:00 sharp\nand cold\n",
        "WARC/1.0 is a format\nfor archives\n",
        "[Script Info] is a heading\n",
        "<b>\nbold\n</b>\n",
        "<alto> is a tag\n",
        "Vitamin B-12\nand more\n",
    ],
)
def test_ordinary_text_raises_no_alarm(write, text):
    assert sentences_of(write("a.txt", text)) == text.splitlines()


def test_code_and_its_docs_raise_no_alarm():
    paths = [path for pattern in ("ngramdb/**/*.py", "docs/*.md", "*.toml") for path in ROOT.glob(pattern)]
    assert all(sentences_of(path, sentences="line") for path in paths)
