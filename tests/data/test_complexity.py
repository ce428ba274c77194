"""Classes are read in any spelling, and compared by what they mean."""

import pytest

from upsolve.data.complexity import find_class, parse_class


def same(first, second):
    return parse_class(first).same_as(parse_class(second))


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("O(nlogn)", "O(n log n)"),
        (r"O(n \log n)", "O(n log n)"),
        ("O(N\u202f×\u202fM)", "O(n*m)"),
        ("O(nm)", "O(n*m)"),
        ("O(n·m)", "O(n*m)"),
        (r"O(n \cdot m)", "O(n*m)"),
        ("O(n²)", "O(n^2)"),
        ("O(n³)", "O(n^3)"),
        ("O(n**4)", "O(n^4)"),
        ("O(n^1.5)", "O(n sqrt n)"),
        (r"O(\sqrt{n})", "O(sqrt n)"),
        ("O(2^n)", "O(2^n)"),
        ("O(n 2^(n+1))", "O(n*2^n)"),
        ("O(n!)", "O(n!)"),
        ("O(26)", "O(1)"),
        ("O(1 + n)", "O(n)"),
        ("O(n log n + n)", "O(n log n)"),
        ("O(n^2+n)", "O(n^2)"),
        ("O(n*n)", "O(n^2)"),
        ("O(n(n-1)/2)", "O(n^2)"),
        ("O(n log_2 n)", "O(n log n)"),
        ("O(log(n)*n)", "O(n log n)"),
        ("O(log(n!))", "O(n log n)"),
        ("O(n log^2 n)", "O(n log^2 n)"),
        ("O(n log log n)", "O(n log log n)"),
        ("O(max(m, n))", "O(n+m)"),
        ("O(min(n, 26))", "O(1)"),
        ("O(n*(m+k))", "O(n*m+n*k)"),
        ("O((n+m)**2)", "O(n^2+m^2)"),
        ("O((n+m)log(n+m))", "O(n log n + m log m)"),
        ("O(n+m)log(n+m)", "O(n log n + m log m)"),
        ("o((n+mlogm))", "O(n + m log m)"),
        ("O(n + m log n)", "O(n + m log n)"),
        ("Θ(n)", "O(n)"),
        ("O (n)", "O(n)"),
        ("O(n log[n])", "O(n log n)"),
        ("O(nlgn)", "O(n log n)"),
        ("O(floor(n/2))", "O(n)"),
        (r"O(\lceil n/2 \rceil)", "O(n)"),
        ("O(n squared)", "O(n^2)"),
        ("O(n times m)", "O(n*m)"),
        ("O(constant)", "O(1)"),
    ],
)
def test_classes_are_simplified_and_read_back(written, printed):
    assert str(parse_class(written)) == printed
    assert parse_class(printed) == parse_class(written)


@pytest.mark.parametrize(
    "text",
    ["", "O()", "O(n", "O(n +)", "O(n^n)", "O(n/0)", "O(9^9^9^9)", "O(a+b+c+d+e+f)", "(" * 150],
)
def test_what_cannot_be_read_is_none(text):
    assert parse_class(text) is None


@pytest.mark.parametrize(
    "size", ["sum(a)", "∑n", "len(a[0])", "s.length", "input size", "len of the first row"]
)
def test_a_size_in_several_words_is_one_variable(size):
    assert same(f"O({size})", "O(n)")
    assert same(f"O(k * {size})", "O(n*m)")


def test_an_unknown_function_or_phrase_is_no_product():
    assert parse_class("O(alpha(n))") is parse_class("O(total digits)") is None
    assert parse_class("O(n^9)").at_most(parse_class("O(exp(n))"))


def test_variables_may_be_renamed():
    assert same("O(k)", "O(n)")
    assert same("O(n**2+m)", "O(n+m**2)")
    assert same("O(len(s)+len(t))", "O(n+m)")
    assert same("O(|V| + |E|)", "O(n+m)")
    assert same("O(rows * cols)", "O(n*m)")
    assert not same("O(n+m)", "O(n)")
    assert not same("O(n*m)", "O(n^2)")
    assert not same("O(n*(m+k))", "O(n*m+k)")
    assert not same("O((n+m)**2)", "O(n+m**2)")
    assert not same("O(n*m+k*l)", "O(n+m*k*l)")


def test_order():
    ladder = ["1", "log n", "sqrt n", "n", "n+m", "n log n", "n log n + m", "n^2", "n*m"]
    ladder += ["n^3", "n^4", "2^n", "3^n", "n!"]
    assert sorted(set(ladder), key=lambda text: parse_class(text).rank) == ladder
    assert parse_class("k").at_most(parse_class("n+m"))
    assert parse_class("n+m").at_most(parse_class("n*m"))
    assert not parse_class("n^2").at_most(parse_class("n*m"))


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ("Not O(n^2) but O((n+m)log(n+m)).", "O((n+m)log(n+m))"),
        ("O(n), since foo(x*y) is cheap", "O(n)"),
        (r"$\mathcal{O}(n)$", r"\mathcal{O}(n)"),
        ("It is Θ(n) or O(", "Θ(n)"),
        ("linear", None),
    ],
)
def test_the_last_class_in_a_reply_is_found(reply, found):
    assert find_class(reply) == found
