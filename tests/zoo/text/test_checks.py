"""Corpora and options that would be counted, but not as their owner meant."""

import pytest

import embedzoo as ez


@pytest.mark.parametrize("line", ["{} {}", "{}\t{}\t0.5", "{},{}"])
def test_an_edge_list_that_is_counted_as_text_is_named(saved, line):
    with pytest.warns(UserWarning, match="edge list.*embed graph"):
        assert ez.count(saved("\n".join(line.format(n, n + 1) for n in range(20))), min_count=1).words


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"phrase_threshold": 0.3}, "phrase_threshold.*--phrases"),
        ({"phrase_min_count": 2, "phrases": ["a b"]}, "phrase_min_count.*--phrases"),
        ({"order": "time"}, "^order needs group[^.]*.$"),
        ({"group": "user", "documents": "line"}, "Leave out documents"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(options, message):
    with pytest.raises(ez.EmbedzooError, match=message):
        ez.count(["a b"], **options)


def test_a_listed_phrase_that_is_never_joined_is_named():
    with pytest.warns(UserWarning, match=r"\['new york'\].*lowercase=False"):
        ez.count(["New York ice cream"], phrases=["new york", "ice cream"], lowercase=False, min_count=1)
