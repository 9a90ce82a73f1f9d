"""The options that weigh rows, and the two factored models, against dense formulas."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfTransformer

from siftrec import SiftrecError
from siftrec.data.mentions import cells
from siftrec.models.profiles import term_counts
from siftrec.models.trending import Lift
from siftrec.models.weighting import BySignal, weighting_of
from siftrec.testing import check_contract, planted

from helpers import dense_scores, recipe, rows_of, solved

TRAIN = planted().under("strict").train


def dense(values):
    table = np.zeros((TRAIN.n_users, TRAIN.n_items))
    table[TRAIN.users, TRAIN.items] = values
    return table


def scores(name, **options):
    return dense_scores(solved((name, options)), TRAIN)


def by_signal(rows, power):
    return weighting_of(rows, BySignal(signal_power=power)).strengths(rows)


def test_clean_rows_rank_first_and_a_missing_signal_is_the_median():
    rows = rows_of([[0, 1, 2]], 3, signal=np.array([9, np.nan, 1], np.float32))
    np.testing.assert_allclose(by_signal(rows, 1), [1.5, 1, 0.5])
    marked = replace(rows, clean=np.array([False, True, True]))
    np.testing.assert_allclose(by_signal(marked, 1), [1 / 3, 5 / 3, 1])


def test_rows_at_one_time_share_a_place():
    rows = rows_of([[0, 1, 2, 3], [0, 1]], 4, times=np.array([5.0, 9, 5, 1, 2, 7]))
    assert rows.later_rows.tolist() == [1, 0, 1, 3, 1, 0]


def test_ease_solves_with_the_signal_and_scores_with_the_latest_items():
    strengths, fading = by_signal(TRAIN, 1), dense(1 / (1 + TRAIN.later_rows))
    clicks = dense(strengths)
    inverse = np.linalg.inv(clicks.T @ clicks + 250 * np.eye(TRAIN.n_items))
    inputs = clicks * fading * (TRAIN.user_counts / fading.sum(1))[:, None]
    expected = inputs @ (np.eye(TRAIN.n_items) - inverse / inverse.diagonal())
    np.testing.assert_allclose(scores("ease", signal_power=1, focus=1), expected, atol=1e-5)


def test_itemknn_counts_near_items_for_more():
    clicks, places, sizes = dense(1), dense(TRAIN.later_rows), TRAIN.item_counts
    nearness = 1 / (1 + np.abs(places[:, :, None] - places[:, None]))
    shared = np.einsum("ui,uj,uij->ij", clicks, clicks, nearness)
    similar = shared / (np.outer(sizes**0.5, sizes**0.25) + 10) * (1 - np.eye(len(sizes)))
    found = scores("itemknn", neighbours=len(sizes), proximity=1, rarity=0.25)
    np.testing.assert_allclose(found, clicks @ similar, atol=1e-5)


def test_svd_is_the_projection_on_the_main_directions():
    clicks, sizes = dense(1), TRAIN.item_counts**0.25
    directions = np.linalg.svd(clicks / sizes / np.sqrt(clicks.sum(1))[:, None])[2][:4]
    expected = clicks / sizes @ directions.T @ directions * sizes
    np.testing.assert_allclose(scores("svd", dim=4), expected, atol=0.03)


def test_profiles_count_reviews_and_drop_a_term_of_one_item():
    rows = rows_of([[0, 1], [0]], 2, texts=cells(["Red red lid", "red pan", "RED"]))
    assert term_counts(rows).toarray().tolist() == [[2], [1]]


def test_profiles_of_full_rank_give_the_cosines_of_tf_idf():
    terms = TfidfTransformer(sublinear_tf=True).fit_transform(term_counts(TRAIN)).toarray()
    found = scores("profiles", dim=terms.shape[1], popularity=0)
    np.testing.assert_allclose(found, dense(1) @ terms @ terms.T, atol=0.01)


@pytest.mark.parametrize("name", ["svd", "profiles", "als", "graph-filter"])
def test_a_factored_model_finds_the_groups(name):
    check_contract(name, settings={f"{name}.dim": 4})


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("ease", {"focus": 1}, "need times"),
        ("itemknn", {"proximity": 1}, "need times"),
        ("graph-filter", {"direction": 1}, "need times"),
        ("trending", {}, "needs times"),
        ("popularity", {"signal_power": 1}, "needs a signal"),
        ("profiles", {}, "needs reviews"),
    ],
)
def test_an_option_without_its_column_is_refused(name, options, message):
    with pytest.raises(SiftrecError, match=message):
        recipe((name, options)).check(rows_of([[0], [1]], 2))


def test_a_vote_for_an_earlier_item_is_cut():
    rows = rows_of([[0, 1]], 2, times=np.array([1.0, 2]))
    likeness = solved(("itemknn", {"direction": 0.75, "shrink": 0}), rows).likeness(np.arange(2))
    np.testing.assert_allclose(likeness, [[0, 1], [0.25, 0]])


def test_graph_filter_is_the_normalised_gram_plus_its_main_directions():
    clicks, sizes = dense(1), TRAIN.item_counts
    normal = clicks / np.sqrt(np.outer(clicks.sum(1), sizes))
    directions = np.linalg.svd(normal)[2][:4]
    gram = normal.T @ normal * (1 - np.eye(len(sizes)))
    for smoothing, tolerance in ((0, 1e-5), (0.5, 0.02)):
        expected = clicks / sizes**0.4 @ (gram + smoothing * directions.T @ directions) * sizes**0.4
        found = scores("graph-filter", dim=4, smoothing=smoothing)
        np.testing.assert_allclose(found, expected, atol=tolerance)


NORMALISED = {"l2": 5, "dropout": 0.5, "activity": 0.5, "balance": 0.2}


def test_normalised_ease_follows_its_formula():
    clicks, sizes, votes = dense(1), TRAIN.item_counts, TRAIN.user_counts**-0.5
    gram = clicks.T * votes / votes[TRAIN.users].mean() @ clicks
    inverse = np.linalg.inv(gram + np.diag(5 + 0.5 * sizes))
    weights = (np.eye(len(sizes)) - inverse / inverse.diagonal()) * (sizes[:, None] / sizes) ** 0.2
    np.testing.assert_allclose(scores("ease", **NORMALISED), clicks @ weights, atol=1e-5)


def test_sparse_ease_is_ease_where_a_block_holds_every_item():
    rng = np.random.default_rng(0)
    rows = rows_of([rng.choice(12, rng.integers(3, 9), replace=False) for _ in range(60)], 13)
    ease, sparse = (solved((name, NORMALISED), rows, 3) for name in ("ease", "sparse-ease"))
    np.testing.assert_allclose(dense_scores(sparse, rows), dense_scores(ease, rows), atol=1e-5)
    assert solved(("sparse-ease", {"neighbours": 4}), rows).nearest.shape == (13, 5)


def test_trending_halves_an_event_by_its_age_and_favours_young_items():
    days = np.array([10.0, 9, 10, 0, 10])
    rows = rows_of([[0, 1], [1, 2], [2]], 4, times=86_400 * days)
    found = solved(("trending", {"days": 1, "age_power": 1}), rows).counts
    np.testing.assert_allclose(found, [1, 1.5 / 6, (1 + 2**-10) / 51, 0], rtol=1e-6)


def test_lift_is_the_share_of_the_trend_over_the_share_of_all_time():
    rows = rows_of([[0, 1]] * 99, 3, times=np.tile([0.0, 86_400 * 100], 99))
    lift = Lift(Lift.Config(age_power=0), rows).solve().counts
    np.testing.assert_allclose(lift, [0.01, 1.99, 1], rtol=1e-5)
