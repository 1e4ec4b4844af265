import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import log_loss, precision_recall_curve, roc_curve

from voxgate.lab.metrics import Trials, bootstrap


def random_trials(seed):
    rng = np.random.default_rng(seed)
    targets = rng.random(400) < 0.3
    # Rounding makes ties.
    return (rng.normal(size=400) + 2 * targets - 1).round(1), targets


@pytest.mark.parametrize("seed", range(5))
def test_figures_agree_with_scikit_learn(seed):
    scores, targets = random_trials(seed)
    trials = Trials.of(scores, targets)
    accepts, hits, _ = roc_curve(targets, scores, drop_intermediate=False)
    precision, recall, _ = precision_recall_curve(targets, scores)
    balance = np.where(targets, 1 / targets.sum(), 1 / (~targets).sum())

    assert trials.curve.false_accepts == pytest.approx(accepts[::-1])
    assert trials.curve.false_rejects == pytest.approx(1 - hits[::-1])
    assert trials.min_dcf() == pytest.approx(np.min(1 - hits + 99 * accepts))
    assert trials.f_measure() == pytest.approx(np.max(2 * precision * recall / (precision + recall + 1e-15)))
    assert trials.false_rejects_at(0.05) == pytest.approx(1 - hits[accepts <= 0.05].max())
    assert trials.rates_at(trials.curve.thresholds[3]).false_accepts == pytest.approx(accepts[::-1][3])
    nats = log_loss(targets, 1 / (1 + np.exp(-scores)), sample_weight=balance)
    assert trials.cllr() == pytest.approx(nats / np.log(2))


def test_the_eer_of_two_gaussians():
    quantiles = norm.ppf(np.linspace(0, 1, 5002)[1:-1])
    trials = Trials.of(np.r_[quantiles + 3, quantiles], np.arange(10000) < 5000)
    assert trials.eer() == pytest.approx(norm.cdf(-1.5), abs=3e-4)


def test_extremes():
    assert Trials.of([2, 1], [True, False]).eer() == 0
    assert Trials.of([1, 1], [True, False]).eer() == 0.5
    assert Trials.of([np.nan, 1], [True, False]).rates_at(0) == (1, 1)
    assert np.isnan(Trials.of([1, 2], [True, True]).eer())


def test_the_interval_is_wide_when_one_person_makes_all_the_errors():
    scores = np.where(np.arange(1000) < 100, -1, 1)

    def interval(speakers):
        return bootstrap(lambda t: t.rates_at(0).false_rejects, scores, [True] * 1000, speakers)

    one, everyone = (
        interval([str(n) for n in who]) for who in (np.arange(1000) // 100, np.arange(1000) % 10)
    )
    assert one.value == everyone.value == pytest.approx(0.1)
    assert (one.low, everyone.low, everyone.high) == pytest.approx((0, 0.1, 0.1))
    assert one.high >= 0.3
