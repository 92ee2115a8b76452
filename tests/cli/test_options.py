"""An option that can have no effect is refused."""

import pytest
from helpers import G, table


@pytest.mark.parametrize(
    "command",
    [
        ["trend", "test.db", "cat", "--by", "file", "--by", "folder"],
        ["top", "test.db", "-k", 1, "-k", 2],
        ["ingest", "test.db", "a.txt", "--field=a", "--field", "b"],
    ],
)
def test_an_option_with_one_value_is_given_once(store, cli, command):
    store(G, keep_text=True)
    assert cli(*command).failed("takes one value", status=2)


@pytest.mark.parametrize("verb", ["ingest", "score", "perplexity"])
@pytest.mark.parametrize("options", [["--field", "body"], ["--language", "de", "--sentences", "line"]])
def test_options_for_reading_that_no_file_can_use(store, cli, write, verb, options):
    before = table(store(G).path)
    assert cli(verb, "test.db", write("a.txt", "a b\n"), *options).failed(options[0], status=2)
    assert table("test.db") == before


def test_a_field_may_apply_to_only_some_of_the_files(cli, write):
    files = write("a.txt", "a b\n"), write("b.jsonl", '{"body": "c"}\n')
    assert "Counted 2 sources" in cli("ingest", "test.db", *files, "--field", "body").err
    assert cli("remove", "test.db", "b.jsonl", "--field", "body", "--column", 1).failed("not both", status=2)
