import numpy as np
import pytest
from scipy.stats import ttest_1samp

from siftrec.evaluation.statistics import Estimate, holm

USERS, BASE, REPEATS = 1000, 0.2, 600
TOLERATED = 0.05 + 2 * np.sqrt(0.05 * 0.95 / REPEATS)


def differences(rng, seeds, seed_noise, gain=0.0):
    """Two methods' scores, skewed as NDCG is: each suits some users, and each run has its luck."""
    ease = rng.gamma(1, BASE, USERS)

    def scores(level):
        suits = rng.gamma(25, 1 / 25, USERS)
        luck = 1 + seed_noise * rng.normal(size=(seeds, 1))
        return level * ease * suits * luck * rng.gamma(25, 1 / 25, (seeds, USERS))

    return scores(1 + gain) - scores(1)


@pytest.mark.parametrize("seeds", [2, 3, 5])
@pytest.mark.parametrize("seed_noise", [0, 0.02, 0.2])
def test_intervals_cover_so_equal_methods_are_seldom_called_different(seeds, seed_noise):
    rng = np.random.default_rng(0)
    estimates = [Estimate.of(differences(rng, seeds, seed_noise)) for _ in range(REPEATS)]
    missed = np.mean([abs(estimate.mean) > estimate.margin() for estimate in estimates])
    assert missed <= TOLERATED
    assert missed > 0.025 or seed_noise < 0.2


def test_a_test_over_users_alone_would_fail_that_simulation():
    rng = np.random.default_rng(0)
    p_values = [ttest_1samp(differences(rng, 3, 0.02).mean(0), 0).pvalue for _ in range(200)]
    assert np.mean(np.array(p_values) < 0.05) > 0.1


def test_a_gain_of_a_tenth_is_covered_and_is_found_among_equal_methods():
    rng, covered, claims = np.random.default_rng(0), [], []
    for _ in range(REPEATS):
        family = [Estimate.of(differences(rng, 5, 0.02, gain)) for gain in (0.1, 0, 0)]
        low, high = family[0].interval()
        covered.append(low < 0.1 * BASE < high)
        claims.append(holm([estimate.p_value() for estimate in family]) < 0.05)
    assert np.mean(covered) > 0.93
    assert np.mean(claims, axis=0)[0] > 0.8
    assert np.any(np.array(claims)[:, 1:], axis=1).mean() <= TOLERATED


def test_the_detectable_gain_is_found_about_four_times_in_five():
    rng = np.random.default_rng(0)
    gain = np.mean([Estimate.of(differences(rng, 5, 0.02)).detectable() for _ in range(50)]) / BASE
    found = [Estimate.of(differences(rng, 5, 0.02, gain)).interval()[0] > 0 for _ in range(300)]
    assert 0.7 < np.mean(found) < 0.9


def test_with_one_seed_it_is_the_paired_t_test():
    values = np.random.default_rng(0).normal(0.2, 1, (1, 50))
    expected = ttest_1samp(values[0], 0)
    assert Estimate.of(values).p_value() == pytest.approx(expected.pvalue)
    assert Estimate.of(values).interval() == pytest.approx(tuple(expected.confidence_interval()))


@pytest.mark.parametrize("values", [np.zeros((3, 10)), np.ones((3, 1))])
def test_no_difference_or_one_user_is_no_evidence(values):
    assert Estimate.of(values).p_value() == 1


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
