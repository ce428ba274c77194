"""What a release printed must still be printed."""

import pytest

# Intervals follow numpy's random numbers, which may change, and sentences are for people.
MAY_CHANGE = ("interval", "note", "remark", "warning", "caveat")


def assert_kept(then, now, where):
    """Keys may have been added since."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), where
        for key in (key for key in then if not any(word in key for word in MAY_CHANGE)):
            assert_kept(then[key], now[key], [*where, key])
    elif isinstance(then, list):
        assert len(then) == len(now), where
        for pair in zip(then, now, strict=True):
            assert_kept(*pair, where)
    else:
        assert now == pytest.approx(then), where
