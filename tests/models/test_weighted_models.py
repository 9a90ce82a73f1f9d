"""The options that weigh rows, and the two factored models, against dense formulas."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfTransformer

from siftrec import SiftrecError
from siftrec.data.mentions import cells
from siftrec.models.profiles import term_counts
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


@pytest.mark.parametrize("name", ["svd", "profiles", "als"])
def test_a_factored_model_finds_the_groups(name):
    check_contract(name, settings={f"{name}.dim": 4})


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("ease", {"focus": 1}, "need times"),
        ("itemknn", {"proximity": 1}, "need times"),
        ("popularity", {"signal_power": 1}, "needs a signal"),
        ("profiles", {}, "needs reviews"),
    ],
)
def test_an_option_without_its_column_is_refused(name, options, message):
    with pytest.raises(SiftrecError, match=message):
        recipe((name, options)).check(rows_of([[0], [1]], 2))
