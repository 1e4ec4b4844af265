import numpy as np
import pytest

from voxgate.models.arrays import group, nest, quantise, restore


@pytest.mark.parametrize("seed", range(3))
def test_eight_bits_keep_columns_of_any_scale(seed):
    values = np.random.default_rng(seed).standard_t(5, (40, 50, 4)) * [1e-4, 1, 1e3, 0]
    error = restore(quantise(values)) - values
    assert np.all(np.square(error).sum(axis=(0, 1)) <= 2e-3 * np.square(values).sum(axis=(0, 1)))


def test_an_outlier_is_not_clipped():
    values = np.r_[np.full(9999, 0.01), -50][:, None]
    assert restore(quantise(values))[-1, 0] == pytest.approx(-50)


def test_a_group_does_not_take_in_a_longer_name():
    arrays = nest({"male": {"a": np.zeros(1)}, "males": {"b": np.ones(1)}})
    assert list(group(arrays, "male")) == ["a"]
    assert group(arrays, "female") == {}
