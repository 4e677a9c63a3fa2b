"""What is derived from a prime, and what the C really computes with it, against the papers."""

import dataclasses

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldlab.model.fields import parse_field


@pytest.mark.parametrize(
    ("field", "radix", "digits", "fold"),
    [
        ("p434", 2**36 * 3**23, 6, 3),
        ("p503", 2**25 * 3**16, 10, 3),
        ("p610", 2**51 * 3**32, 6, 2),
        ("p751", 2**31 * 3**20, 12, 3),
    ],
)
def test_the_rule_gives_the_published_radices(iffm, field, radix, digits, fold):
    assert dataclasses.astuple(iffm.parameters.general(parse_field(field).p)) == (radix, digits, fold)


def test_the_bias_allows_for_the_lazy_digit(iffm):
    """(n - 1) F, which the paper suggests, would be 10."""
    assert iffm.parameters.general(parse_field("p610").p).bias_multiple == 11


def estimate(divisor, c, word_bits):
    top, mask = c >> divisor.dropped_bits, (1 << word_bits) - 1
    products = (
        (top >> word_bits * i & mask) * (divisor.reciprocal >> word_bits * j & mask) << word_bits * (i + j)
        for i, j in divisor.columns(word_bits)
        if i + j >= divisor.skipped_columns
    )
    return sum(products) >> divisor.scale_bits


@given(st.integers(2**20, 2**100), st.integers(1, 60), st.sampled_from([32, 64]), st.data())
def test_estimates_are_at_most_one_short(iffm, high_part, twos, word_bits, data):
    modulus = high_part << twos
    largest = data.draw(st.integers(2, 300 * modulus)) * modulus
    for divisor in (
        iffm.parameters.fitted_divisor(modulus, largest, word_bits),
        iffm.parameters.published_divisor(modulus, largest),
    ):
        assert divisor.shortfall(word_bits) <= 1
        multiple = largest - data.draw(st.integers(0, largest // modulus - 1)) * modulus
        for c in (multiple, multiple - 1, data.draw(st.integers(0, largest))):
            assert c // modulus - estimate(divisor, c, word_bits) in (0, 1)


def test_the_bound_rejects_an_estimate_that_can_be_two_short(iffm):
    radix = 2**31 * 3**20
    sound = iffm.parameters.published_divisor(radix, 2 * radix**2)
    coarse = dataclasses.replace(sound, scale_bits=sound.scale_bits - 4)
    assert 2 * radix - estimate(coarse, 2 * radix**2, 64) > 1
    assert coarse.shortfall(64) > 1


@pytest.mark.parametrize(
    ("variant", "field", "published"),
    [
        ("iffm-minus", "p771", 1.625),
        pytest.param("iffm-o-plus", "p768", 1.625, marks=pytest.mark.full),
        pytest.param("iffm-e-plus", "p752", 1.625, marks=pytest.mark.full),
        pytest.param("effm", "p771", 2, marks=pytest.mark.full),
        pytest.param("ffm1", "p771", 2, marks=pytest.mark.full),
        pytest.param("ffm2", "p771", 3, marks=pytest.mark.full),
        pytest.param("barrett", "p771", 4, marks=pytest.mark.full),
    ],
)
def test_the_code_multiplies_as_much_as_published(iffm, variant, field, published):
    counts = iffm.counts.operation_counts(variant, field)["fp_mul"]
    assert counts.normalised_products == pytest.approx(published, rel=0.015)


@pytest.mark.full
def test_g_iffm_counts(iffm):
    ours, baseline = (iffm.counts.operation_counts(name, "p751") for name in ("g-iffm", "mont-split32"))
    assert ours["fp_mul"].divisions == 12 + 1
    assert (ours["fp2_mul"].integer_products, ours["fp2_mul"].reductions) == (3, 2)
    assert ours["fp_mul"].word_products - ours["fp_sqr"].word_products == 144 - 78
    assert baseline["fp_mul"].word_products == 144 + 84
