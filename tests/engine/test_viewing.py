import pytest
from hypothesis import given
from hypothesis import strategies as st
from stored import stored

from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Tokens
from upsolve.engine.viewing.board import Board
from upsolve.engine.viewing.difference import first_difference
from upsolve.engine.viewing.forms import Form, parse_options
from upsolve.store import Store


@given(st.lists(st.integers(0, 99), min_size=1), st.data())
def test_the_changed_word_is_the_one_marked(numbers, data):
    at = data.draw(st.integers(0, len(numbers) - 1))
    expected = " ".join(map(str, numbers))
    output = "\n".join(map(str, [*numbers[:at], "odd", *numbers[at + 1 :]]))
    found = first_difference(expected, output, Tokens())
    assert expected[slice(*found.expected)] == str(numbers[at])
    assert output[slice(*found.output)] == "odd"


def test_differences_follow_the_checker():
    assert first_difference("0.5 1", "0.50001 2", Tokens(absolute=1e-3)).output == (8, 9)
    assert first_difference("1 2\n", "1\n", None).output == (1, 1)
    assert (
        first_difference("1 23\n... 9 bytes cut ...\n5", "1 2\n... 9 bytes cut ...\n6", None)
        is None
    )


def test_options_are_read_as_on_the_command_line():
    typed = "--top-p=0.9 --all-tests --no-stream --no-judge --category a --category 'b c'"
    assert parse_options(typed) == {
        "top_p": "0.9",
        "all_tests": True,
        "stream": False,
        "no_judge": True,
        "categories": ["a", "b c"],
    }


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"samples": "0"}, "--samples cannot be"),
        ({"data": "nowhere"}, "There is nothing at"),
        ({"model": ""}, "at least one model"),
        ({"more": "--temprature 1"}, "Did you mean"),
        ({"more": "--name 'x"}, "No closing quotation"),
        ({"more": "--limit"}, "needs a value"),
    ],
)
def test_the_form_names_what_is_wrong(db, sums, values, said):
    form = Form({"benchmark": "contest", "data": str(sums), "model": "reference"} | values, db)
    with pytest.raises(UpsolveError, match=said):
        form.check()


def test_the_command_line_has_only_the_benchmarks_own_knobs_and_no_key(db):
    values = {"model": "a b", "split": "instruct", "cot": "yes", "more": "--api-key=secret"}
    line = Form({"benchmark": "wildcode", **values}, db).command_line(with_db=False)
    assert line == "upsolve run wildcode --split instruct --model a --model b --api-key=KEY"


def test_a_board_read_in_slices_ends_as_one_read_at_once(db):
    with Store(db, create=True) as store:
        run = stored(store, {str(n): ["WA AC", "WA WA"] for n in range(50)}, attempts=2)
        whole, sliced = Board(store, [run.id]), Board(store, [run.id])
        whole.refresh()
        sliced.refresh(within_s=0)
        assert sliced.behind and not sliced.samples and sliced.eta_s is None
        while sliced.behind:
            sliced.catch_up(0.0005)
        assert sliced.rows == whole.rows
