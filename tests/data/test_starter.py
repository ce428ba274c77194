"""The starter contest is right, and the same on every machine."""

import json
import re
from itertools import combinations, pairwise, product

import pytest
from helpers import read_lines

from upsolve.data.cache import Cache, fingerprint
from upsolve.data.errors import UpsolveError
from upsolve.data.starter import ATTEMPTS, write_starter
from upsolve.data.starter.generators import StableRandom
from upsolve.data.starter.solvers import solve
from upsolve.data.starter.specs import LANGUAGES, PROBLEM_IDS, read_spec

BILLION = 10**9


def read_rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def lines(*rows):
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def subsets(items):
    return (chosen for size in range(len(items) + 1) for chosen in combinations(items, size))


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    return Cache(tmp_path_factory.mktemp("starter"))


@pytest.fixture(scope="module")
def problems(shared_cache):
    return {row["id"]: row for row in read_rows(write_starter(shared_cache, "cpp").problems)}


# Each of these makes a small input, and answers it straight from the statement.


def brute_ferry(rng):
    people, seats, minutes = rng.randints(3, 1, 12)
    waiting, clock = people - seats, minutes
    while waiting > 0:
        waiting, clock = waiting - seats, clock + 2 * minutes
    return lines([people, seats, minutes]), [clock]


def brute_tide(rng):
    levels = rng.randints(rng.randint(1, 9), -3, 3)
    runs = [levels[start:end] for start, end in combinations(range(len(levels) + 1), 2)]
    return lines([len(levels)], levels), [max(len(run) for run in runs if run == sorted(set(run)))]


def brute_eggs(rng):
    box, baskets = rng.randint(1, 8), rng.randints(rng.randint(1, 9), 1, 20)
    pairs = sum(sum(pair) % box == 0 for pair in combinations(baskets, 2))
    return lines([len(baskets), box], baskets), [pairs]


def brute_crane(rng):
    def possible(moves):
        for _ in range(len(moves)):
            moves = re.sub("Aa|Bb", "", moves)
        return moves == moves.upper()

    log = rng.word(rng.randint(1, 9), "AABBab")
    return log, [next((end for end in range(len(log) + 1) if not possible(log[:end])), 0)]


def brute_barge(rng):
    count = rng.randint(1, 7)
    days, weights = rng.randint(1, count), rng.randints(count, 1, 9)
    capacity = min(
        max(sum(weights[start:end]) for start, end in pairwise([0, *cuts, count]))
        for cuts in combinations(range(1, count), days - 1)
    )
    return lines([count, days], weights), [capacity]


def brute_causeways(rng):
    islands = rng.randint(2, 6)
    drawn = [(*rng.randints(2, 1, islands), rng.randint(1, 5)) for _ in range(rng.randint(0, 9))]
    causeways = [(a, b, height) for a, b, height in drawn if a != b]
    best = dict.fromkeys(range(1, islands + 1), 0)
    for tide in range(1, 6):
        reached = {1}
        for _, (a, b, height) in product(range(islands), causeways):
            if height >= tide and reached & {a, b}:
                reached |= {a, b}
        best |= dict.fromkeys(reached, tide)
    return lines([islands, len(causeways)], *causeways), list(best.values())[1:]


def brute_berth(rng):
    offers = [
        (a, a + rng.randint(1, 4), rng.randint(1, 9)) for a in rng.randints(rng.randint(1, 6), 0, 8)
    ]
    best = max(
        sum(fee for _, _, fee in chosen)
        for chosen in subsets(sorted(offers))
        if all(first[1] <= second[0] for first, second in pairwise(chosen))
    )
    return lines([len(offers)], *offers), [best]


def brute_foghorn(rng):
    blasts, call = rng.randint(1, 9), rng.word(rng.randint(1, 5), "SL")
    tunes = sum(call not in "".join(tune) for tune in product("SL", repeat=blasts))
    return f"{blasts}\n{call}\n", [tunes]


def brute_stalls(rng):
    target, profits = rng.randint(-3, 3), rng.randints(rng.randint(1, 9), -3, 3)
    sums = [sum(profits[start:end]) for start, end in combinations(range(len(profits) + 1), 2)]
    return lines([len(profits), target], profits), [sums.count(target)]


BRUTE_FORCE = {
    "A": brute_ferry,
    "B": brute_tide,
    "C": brute_eggs,
    "D": brute_crane,
    "E": brute_barge,
    "F": brute_causeways,
    "G": brute_berth,
    "H": brute_foghorn,
    "I": brute_stalls,
}


def within(values, count, low, high):
    return len(values) == count and low <= min(values) and max(values) <= high


def allowed(problem_id, text):
    if problem_id == "D":
        return re.fullmatch(r"[A-Za-z]{1,200000}\n", text)
    if problem_id == "H":
        return re.fullmatch(r"\d+\n[SL]{1,16}\n", text) and 1 <= int(text.split()[0]) <= 10**18
    match problem_id, *[list(map(int, line.split())) for line in text.splitlines()]:
        case "A", numbers:
            return within(numbers, 3, 1, BILLION)
        case "B", [n], levels:
            return n <= 200_000 and within(levels, n, -BILLION, BILLION)
        case "C", [n, m], baskets:
            return n <= 200_000 and 1 <= m <= BILLION and within(baskets, n, 1, BILLION)
        case "E", [n, d], weights:
            return 1 <= d <= n <= 20_000 and within(weights, n, 1, BILLION)
        case "F", [n, m], *rows:
            fine = all(a != b and within([a, b], 2, 1, n) and 1 <= h <= BILLION for a, b, h in rows)
            return fine and 2 <= n <= 40_000 and len(rows) == m <= 40_000
        case "G", [n], *rows:
            fine = all(0 <= a < b <= BILLION and 1 <= f <= BILLION for a, b, f in rows)
            return fine and 1 <= len(rows) == n <= 50_000
        case "I", [n, k], profits:
            return n <= 150_000 and abs(k) <= BILLION and within(profits, n, -1000, 1000)
    return False


@pytest.mark.parametrize("problem_id", PROBLEM_IDS)
def test_solver_agrees_with_brute_force(problem_id):
    rng = StableRandom(seed=1)
    for _ in range(200):
        text, answer = BRUTE_FORCE[problem_id](rng)
        assert solve(problem_id, text) == lines(answer), text


@pytest.mark.parametrize("problem_id", PROBLEM_IDS)
def test_solver_agrees_with_the_examples(problem_id):
    for text, answer in read_spec(problem_id).examples:
        assert solve(problem_id, text) == answer


@pytest.mark.parametrize("problem_id", PROBLEM_IDS)
def test_inputs_respect_the_constraints(problems, problem_id):
    row = problems[problem_id]
    assert 6 <= len(row["test_cases"]) <= 10
    for text, _ in row["examples"] + row["test_cases"]:
        assert allowed(problem_id, text), text[:80]


def test_each_subtask_has_just_the_tests_that_fit_it(problems):
    profits = [list(map(int, text.split()[2:])) for text, _ in problems["I"]["test_cases"]]
    rules = {"short": lambda a: len(a) <= 200, "positive": lambda a: min(a) > 0, "full": bool}
    for group in problems["I"]["test_groups"]:
        assert group["tests"] == [n for n, a in enumerate(profits, 1) if rules[group["name"]](a)]


def test_hidden_tests_are_the_same_everywhere(problems):
    # Changes only with a generator or a solver: never with the machine or the Python version.
    tests = [row["test_cases"] for row in problems.values()]
    assert fingerprint(tests) == "656251af9bdfbbd02faa3823a57e3c70"


def test_files_are_small_and_made_once(shared_cache):
    starter = write_starter(shared_cache, "cpp")
    paths = [starter.problems, *starter.scripts.values()]
    before = [(path.stat().st_ino, path.stat().st_mtime_ns) for path in paths]
    assert write_starter(shared_cache, "cpp") == starter
    assert write_starter(shared_cache, "python").problems == starter.problems
    assert [(path.stat().st_ino, path.stat().st_mtime_ns) for path in paths] == before
    assert sum(path.stat().st_size for path in paths) < 10_000_000


def test_a_language_without_replies_is_refused(tmp_path):
    with pytest.raises(UpsolveError, match="java"):
        write_starter(Cache(tmp_path), "java")


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_edit_changes_its_program(language):
    for spec in map(read_spec, PROBLEM_IDS):
        assert len({spec.source(name, language) for name in spec.programs}) == len(spec.programs)


@pytest.mark.parametrize("language", LANGUAGES)
def test_scripts_play_a_whole_contest(shared_cache, language):
    solved, seen = {}, set()
    for name, path in write_starter(shared_cache, language).scripts.items():
        assert path.stem == name
        rows = [row for row in read_rows(path) if row["expect"]]
        for row in rows:
            assert 0.5 <= row["delay_s"] <= 4
            has_code = "tool_calls" in row or f"```{language}\n" in row["reply"]
            assert has_code == (row["expect"] != "NOCODE")
            seen.add(row["expect"])
        for problem_id in PROBLEM_IDS:
            *earlier, last = [row["expect"] for row in rows if row["problem"] == problem_id]
            assert "AC" not in earlier
            assert len(earlier) < ATTEMPTS
            assert last == "AC" or len(earlier) == ATTEMPTS - 1
        solved[name] = sum(row["expect"] == "AC" for row in rows)
    assert solved == {"steady": 9, "hasty": 6, "rookie": 4, "agent": 9}
    assert seen == {"AC", "WA", "TLE", "RE", "CE", "NOCODE"}


def test_paragraphs_are_left_for_the_screen_to_wrap(shared_cache):
    rows = read_lines(write_starter(shared_cache, "cpp").problems)
    assert not any("\n" in row["description"].replace("\n\n", "") for row in rows)
