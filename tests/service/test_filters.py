import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosscam import CrosscamError
from crosscam.alerts.filters import Filter
from crosscam.attributes import readings
from crosscam_engines.vocabulary import STANDARD
from support import probabilities

PERSON = readings(STANDARD, probabilities(upper_color="red", lower_color="gray", backpack="yes"))


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("upper_color=red", True),
        ("upper_color=blue", False),
        ("upper_color=purple|red backpack=yes", True),
        ("upper_color=red backpack=no", False),
        ("upper_color!=blue|green", True),
        ("upper_color!=red", False),
        ("upper_color!=blue upper_color!=red", False),
        ("  Upper_Colour = RED | blue\tlower_color=grey\n", True),
        ("hat=no", False),
        ("hat!=yes", False),
        ("hat=unknown", True),
    ],
)
def test_matching(text, matches):
    assert Filter.parse(text, STANDARD).matches(PERSON) == matches


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("red", "not a filter term"),
        ("hat==yes", "not a filter term"),
        ("hat=yes,bag=no", "spaces between terms"),
        ("hat=yes|", "unknown value of hat"),
        ("upper_color=red upper_color=blue", "write alternatives"),
        ("hat=yes " * 300, "limit is 2000"),
    ],
)
def test_mistakes_are_named(text, cause):
    with pytest.raises(CrosscamError, match=cause):
        Filter.parse(text, STANDARD)


@given(st.lists(st.sampled_from(["hat", "upper_color", "yes", "red", "=", "!=", "|", " ", "!", "é"])).map("".join))
def test_any_text_is_a_filter_or_gets_a_message(text):
    try:
        assert Filter.parse(text, STANDARD).allowed
    except CrosscamError as error:
        assert "\n" not in str(error)
