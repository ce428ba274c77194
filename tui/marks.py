"""How verdicts and cells look. Colour only ever repeats what the text says."""

from rich.text import Text

from upsolve.data.verdicts import Verdict
from upsolve.engine.board import Cell

LEGEND = "+ solved  +2 after 2 tries  -3 tries  … asking  ? judging  ! fault"


def verdict_style(verdict: Verdict | None) -> str:
    if verdict is None:
        return "dim"
    return "bold " + (
        "green" if verdict is Verdict.AC else "magenta" if verdict.is_fault else "red"
    )


def cell_text(cell: Cell | None, *, asking: bool, judging: bool) -> Text:
    if cell is None:
        return Text("")
    rejected = cell.tries - cell.solved
    if cell.samples > 1 and cell.tries:
        label = f"{cell.solved}/{cell.samples}"
    else:
        label = f"+{rejected or ''}" if cell.solved else f"-{rejected}" if rejected else ""
    if judging or cell.pending:
        return Text(f"{label}?", "bold black on yellow")
    if asking:
        return Text(f"{label}…", "bold cyan")
    if cell.fault:
        return Text(f"{label}!{'' if label else cell.fault}", "bold white on magenta")
    if cell.solved:
        return Text(label, "bold white on dark_green")
    return Text(label, "bold white on dark_red") if label else Text("·", "dim")
