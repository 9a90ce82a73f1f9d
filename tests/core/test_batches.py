import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siftrec.data.sampling import unseen_items
from siftrec.learned.batches import Batch, user_batches, with_negatives

from helpers import rows_of

TRAIN = rows_of([[0, 3], [0, 1, 2, 3, 4], [], [2]], 5)


@given(st.sets(st.integers(0, 11), max_size=11))
def test_negatives_are_uniform_over_the_unseen_items(seen):
    drawn = unseen_items(np.zeros(6000, np.int64), rows_of([seen], 12), np.random.default_rng(0))
    expected = [0 if item in seen else 1 / (12 - len(seen)) for item in range(12)]
    shares = np.bincount(drawn, minlength=12) / 6000
    assert shares == pytest.approx(expected, abs=0.025)
    assert not shares[list(seen)].any()


def test_every_positive_comes_once_and_a_user_with_every_item_has_no_negative():
    samples = with_negatives(TRAIN, TRAIN, np.random.default_rng(0), False, per_positive=2)
    positives = samples.labels == 1
    assert samples.rows[positives].tolist() == list(range(8))
    assert samples.items[positives].tolist() == TRAIN.items.tolist()
    assert samples.users[~positives].tolist() == [0, 0, 0, 0, 3, 3]


def test_a_user_with_every_item_has_no_triple():
    triples = with_negatives(TRAIN, TRAIN, np.random.default_rng(0), pairwise=True)
    assert (triples.users.tolist(), triples.rows.tolist()) == ([0, 0, 3], [0, 1, 7])


def test_whole_users_come_as_sets_labelled_by_their_rows():
    samples = Batch.concatenate(
        list(user_batches(TRAIN, np.random.default_rng(0), 2, per_positive=3))
    )
    pairs = list(zip(samples.users.tolist(), samples.items.tolist(), strict=True))
    assert len(set(pairs)) == len(pairs) > len(TRAIN)
    assert samples.labels.tolist() == [TRAIN.matrix[pair] for pair in pairs]
    assert sorted(samples.rows[samples.labels == 1].tolist()) == list(range(8))
