from runs.models import CardKind, Choice
from runs.shapes import card_words


def test_every_kind_of_card_has_a_title():
    assert set(card_words.TITLES) == set(CardKind.values)


def test_every_choice_has_its_words():
    assert set(card_words.CHOICES) == set(Choice.values)


def test_a_calls_card_is_named_after_its_tool():
    assert card_words.title("call", "shell") == "shell"


def test_an_unknown_kind_of_card_is_shown_by_name():
    assert card_words.title("new_kind", "") == "new_kind"


def test_arguments_are_left_out_only_when_a_diff_shows_them():
    args = {"path": "a.txt", "content": "a"}
    assert card_words.shown_arguments("write_file", args, has_diff=True) == {}
    assert card_words.shown_arguments("write_file", args, has_diff=False) == args


def test_the_offered_budget_is_above_what_is_used():
    assert card_words.offered_budget(10, used=10) == 20
    assert card_words.offered_budget(10, used=35.5) == 36
