"""Long tables are laid out without Rich."""

from upsolve.cli.printing.tables import print_table


def test_a_long_table_looks_like_a_short_one(capsys):
    rows = [["日本", 12, "AC", None], ["[red]b\x1b", 3, "WA", "0.25"]]
    printed = []
    for times in 1, 500:
        print_table(["problem", ">n", "verdict", ">s"], rows * times)
        printed.append(capsys.readouterr().out.splitlines())
    short, long = printed
    assert long == short[:2] + short[2:] * 500
