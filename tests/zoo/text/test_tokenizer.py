import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import embedzoo as ez
from embedzoo.text.case import fold

AWKWARD = "aZ9_' \t\x1c\x85\xa0\xad\u2019\u2003\u200c\u0301ßİह्\ud800"


@settings(max_examples=300)
@given(st.text(st.sampled_from(AWKWARD) | st.characters()), st.booleans(), st.sampled_from([1, 2]))
def test_the_quick_split_gives_the_words_of_the_rule(text, lowercase, word_rule):
    quick = ez.Tokenizer(lowercase=lowercase, word_rule=word_rule)
    assert quick(text) == ez.Tokenizer(**quick.options | {"pattern": quick.word_pattern})(text)


def test_an_underscore_inside_a_word_keeps_it_whole():
    text = "_Health_care_ in __ Köln_Süd, a__b and river_NOUN_"
    words = ["health_care", "in", "köln_süd", "a__b", "and", "river_noun"]
    assert ez.Tokenizer()(text) == words
    assert sorted(ez.count([text], min_count=1).words) == sorted(words)


def test_a_dotted_capital_is_one_word_with_its_lower_case():
    assert fold("İki") == fold("I\u0307ki") == fold("İki".lower()) == "iki"
    counts = ez.count(["İki kedi", "dün iki"], min_count=1)
    assert counts.words[0] == "iki" and counts.frequencies[0] == 2


def test_a_record_that_names_no_rule_splits_as_its_corpus_was_split():
    record = {"lowercase": True, "numbers": "keep", "stop_words": [], "pattern": None, "tokenizer": None}
    earlier = ez.Tokenizer.from_record(record)
    words = ["health", "care", "i\u0307ki"]
    assert earlier("health_care İki") == words
    assert ez.Tokenizer.from_record(earlier.to_record())("health_care İki") == words
    assert sorted(ez.count(["health_care İki"], tokenizer=earlier, min_count=1).words) == sorted(words)
    assert ez.Tokenizer.from_record({})("health_care İki") == ["health_care", "iki"]


@settings(max_examples=100, deadline=None)
@given(st.text("ΣΔaZ .:'^`,\u2019\u00b7\u0301_"), st.sampled_from([1, 2]))
def test_a_sigma_is_counted_as_it_is_split(text, word_rule):
    text = f"ΝΟΜΟΣ.Δ.Σ. {text}"
    counts = ez.count([text], min_count=1, word_rule=word_rule)
    assert set(counts.words) == set(counts.tokenizer(text)) >= {"νομος", "σ"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("so good😂😂 ❤️ Acme®", ["so", "good", "😂", "😂", "❤️", "acme"]),
        ("👍🏽👩\u200d🚀🇫🇷🇩🇪", ["👍🏽", "👩\u200d🚀", "🇫🇷", "🇩🇪"]),
        ("П’ять м'яких 'слів'", ["п'ять", "м'яких", "слів"]),
        ('צה"ל צה״ל ג׳ירפה "שלום"', ['צה"ל', "צה״ל", "ג׳ירפה", "שלום"]),
        ("ինչո՞ւ", ["ինչո՞ւ"]),
        ("don't l'été café's 说'好'", ["don", "t", "l", "été", "café", "s", "说", "好"]),
    ],
)
def test_emoji_and_word_internal_marks_are_tokens(text, expected):
    assert ez.Tokenizer()(text) == expected
    assert set(ez.count([text, "a b"], min_count=1).words) == {*expected, "a", "b"}


@settings(max_examples=100)
@given(st.text("aЯяΣא1_ '\"’·״׳՞😂🏽🇫\u200d\ufe0f\u0301\xad"), st.booleans())
def test_current_rule_gives_the_same_words_on_every_path(text, lowercase):
    text, tokenizer = f"a b {text}", ez.Tokenizer(lowercase=lowercase)
    assert tokenizer(text) == ez.Tokenizer(lowercase=lowercase, pattern=tokenizer.word_pattern)(text)
    assert set(ez.count([text], min_count=1, lowercase=lowercase).words) == set(tokenizer(text))


def test_saved_tokenizer_keeps_its_rule():
    record = ez.Tokenizer().to_record()
    assert ez.Tokenizer.from_record(record)("п'ять 😂") == ["п'ять", "😂"]
    assert ez.Tokenizer.from_record(record | {"word_rule": 2})("п'ять 😂") == ["п", "ять"]


def test_encode_raises_only_if_most_text_is_unsegmented():
    vectors, unsegmented = (
        ez.Vectors(["天気", "fine", "コンピューター"], [[1, 0], [0, 1], [1, 1]]),
        "今日は天気がいいです。",
    )
    with pytest.raises(ez.EmbedzooError, match="no spaces between its words"):
        vectors.encode([unsegmented])
    assert vectors.encode([unsegmented, "the weather is fine today"])[1].any()
    assert vectors.encode(["コンピューター"]).any()


def test_word_internal_quote_survives_a_block_boundary(saved, monkeypatch):
    monkeypatch.setattr("embedzoo.files.reading._PIECE_BYTES", 3)
    monkeypatch.setattr("embedzoo.files.pieces._START", 1)
    assert set(ez.count(saved("п'ять слів " * 20), min_count=1).words) == {"п'ять", "слів"}
