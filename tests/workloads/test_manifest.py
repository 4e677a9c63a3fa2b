import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldlab.base.errors import UsageError
from fieldlab.model.fields import parse_field
from fieldlab.model.operations import Chain, Level
from fieldlab.model.workloads.contract import load_contract, operations_named
from fieldlab.suites.common.vectors import aliasings
from fieldlab.workload import Fp, Fp2

P = parse_field("sqisign251").p
NUMBERS = st.integers(0, P - 1)
NINE = ", ".join(f'{name} = "fp"' for name in "abcdefgh")


def test_what_the_manifest_leaves_out_follows_from_the_operands_and_the_source(cubes):
    cubes.replace("cube_sum.c", "fp x, y;", "fp x, y; /* no fp_inv */")
    operation = load_contract([cubes.path]).operations["cube_sum"]
    assert (operation.level, operation.chain, operation.is_slow) == (Level.FP, Chain.IN_PLACE, False)
    assert operation.needs == ("fp_add", "fp_mul", "fp_sqr")
    cubes.replace("cube_sum.c", "fp_sqr(&x, a)", "fp_inv(&x, a)")
    assert load_contract([cubes.path]).operations["cube_sum"].is_slow


def test_two_results_never_share_an_object_and_many_aliasings_are_sampled(cubes):
    cubes.replace("workload.toml", 'out = "fp"', 'out = "fp", other = "fp"')
    cubes.replace("workload.toml", 'a = "fp", b = "fp"', NINE[: NINE.index(", g")])
    patterns = aliasings(load_contract([cubes.path]).operations["cube_sum"])
    assert all(out != other for out, other, *_ in patterns)
    assert len(patterns) == 28  # each pair of eight but the outputs, and all that can be at once


def test_groups_name_a_level_a_workload_or_both():
    assert {each.workload for each in operations_named(["sike"])} == {"sike"}
    assert {each.level for each in operations_named(["sike:curve"])} == {Level.CURVE}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("[[operation]]", "[operation]", r"expected tables written as \[\[operation\]\]"),
        ("[[operation]]", "[[operations]]", "did you mean 'operation'"),
        ("meaning =", "meanings =", "did you mean 'meaning'"),
        ('"cube_sum"', '"fp_mul"', "'fp_mul' is already defined in"),
        ('"cube_sum"', '"all"', "'all' is reserved"),
        ('"cube_sum"', '"cube sum"', "key 'name'"),
        ('a = "fp"', 'a = "Fp"', "unknown shape 'Fp'. Did you mean 'fp'"),
        ('a = "fp", b = "fp"', NINE, "9 arguments, and the limit is 8"),
        ('a = "fp", b = "fp"', "", "key 'inputs'"),
        ('out = "fp"', 'out = "flag", other = "fp"', "only the last may be a number"),
        ('out = "fp"', 'a = "fp2"', "needs one shape"),
        ("meanings.py:cube_sum", "meanings.py", 'expected "file.py:function"'),
        ("meanings.py:", "meaning.py:", "there is no file 'meaning.py'"),
        ('"cube_sum.c"', '"meanings.py"', r"expected a \.c file"),
        ("sources =", 'needs = ["fp_mult"]\nsources =', "Did you mean 'fp_mul'"),
        ("sources =", 'public = ["c"]\nsources =', "unknown input 'c'"),
        ("sources =", 'group = "protocol"\nsources =', r"checked by \[known_answers\]"),
        ("[[operation]]", "shapes = { big = { bytes = 9000 } }\n[[operation]]", "8192"),
    ],
)
def test_a_bad_manifest_names_the_file_and_the_cause(cubes, old, new, said):
    cubes.replace("workload.toml", old, new)
    with pytest.raises(UsageError, match=f"workload.toml.*{said}"):
        load_contract([cubes.path])


@given(NUMBERS, NUMBERS, NUMBERS, st.integers(-9, 9))
def test_elements_obey_the_laws_of_a_field(x, y, z, n):
    a, b = Fp(x, P), Fp2(y, z, P)
    assert int(n - a * a + 3) == (n - x * x + 3) % P
    assert (a + b) * (a - b) == a**2 - b**2
    for each in (a, b):
        assert each**n * each ** (1 - n) == each
        assert (n / each * each == n) == (bool(each) or n == 0)
        assert -each / 2 * 2 + each == 0
        assert (each**2).square_root() in (each, -each)
    assert a / b * b == (a if b else 0)
