"""The standings that every display reads."""

from stored import stored

from upsolve.engine.views.scoreboard import Scoreboard
from upsolve.store import Store


def test_a_board_read_in_slices_ends_as_one_read_at_once(db):
    with Store(db, create=True) as store:
        run = stored(store, {str(n): ["WA AC", "WA WA"] for n in range(50)}, attempts=2)
        whole, sliced = Scoreboard(store, [run.id]), Scoreboard(store, [run.id])
        whole.refresh()
        sliced.refresh(within_s=0)
        assert sliced.behind and not sliced.samples and sliced.eta_s is None
        while sliced.behind:
            sliced.catch_up(0.0005)
        assert sliced.rows == whole.rows


def test_the_tokens_of_every_attempt_break_a_tie(db):
    with Store(db, create=True) as store:
        late = stored(store, {"a": ["AC"], "b": ["WA WA WA"]}, "late", attempts=3)
        early = stored(store, {"a": ["AC"], "b": ["WA"]}, "early", usage=(10, 10))
        board = Scoreboard(store, [late.id, early.id])
        board.refresh()
    assert [(row.run.label, row.tokens) for row in board.rows] == [("early", 40), ("late", 60)]
