"""The app's form means what the command line means."""

import pytest

from upsolve.data.errors import UpsolveError
from upsolve.tui.form import Form, parse_options


def test_options_are_read_as_on_the_command_line():
    typed = "--top-p=0.9 --all-tests --no-stream --no-judge --category a --category 'b c'"
    assert parse_options("run", typed) == {
        "top_p": 0.9,
        "all_tests": True,
        "stream": False,
        "no_judge": True,
        "categories": ("a", "b c"),
    }


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"samples": "0"}, "--samples cannot be"),
        ({"data": "nowhere"}, "There is nothing at"),
        ({"models": ""}, "No model was given"),
        ({"more": "--temprature 1"}, "Did you mean"),
        ({"more": "--name 'x"}, "No closing quotation"),
        ({"more": "--limit"}, "requires an argument"),
    ],
)
def test_the_form_names_what_is_wrong(db, sums, values, message):
    form = Form({"benchmark": "contest", "data": str(sums), "models": "reference"} | values, db)
    with pytest.raises(UpsolveError, match=message):
        form.check()


def test_the_command_line_has_only_the_benchmarks_own_options_and_no_key(db):
    values = {"models": "a b", "split": "instruct", "cot": "yes", "more": "--api-key=secret"}
    line = Form({"benchmark": "wildcode", **values}, db).command_line(with_db=False)
    assert line == "upsolve run wildcode --split instruct --model a --model b --api-key=KEY"


def test_the_form_refuses_a_model_beside_answers(db, sums):
    values = {"benchmark": "contest", "data": str(sums), "more": f"--answers {sums}"}
    Form(values, db).check()
    with pytest.raises(UpsolveError, match=r"upsolve judge: No such option.*--model"):
        Form(values | {"models": "reference"}, db).check()
