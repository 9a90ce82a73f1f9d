import numpy as np
import torch

import siftrec
from siftrec.evaluation.candidates import draw_candidates
from siftrec.evaluation.holdout import Holdout
from siftrec.scoring.ranking import Ranker
from siftrec.testing import planted

from helpers import Fixed, rows_of


def items_of(rows, user):
    return set(rows.items[rows.users == user].tolist())


def test_candidates_are_the_targets_and_unseen_items():
    seen = rows_of([range(10), range(5), range(27), [0]], 30)
    targets = rows_of([[10, 20], range(5, 11), [29], []], 30)
    drawn = draw_candidates(targets, seen, 8)
    # Eight; six targets and as many others; all that is left; nothing without a target.
    assert drawn.user_counts.tolist() == [8, 12, 3, 0]
    assert targets.within(drawn).all()
    assert not drawn.within(seen).any()
    assert np.array_equal(drawn.pairs, draw_candidates(targets, seen, 8).pairs)


def test_a_list_is_the_candidates_in_order_of_score():
    parts = planted().under("strict")
    test, generator = Holdout.of_test(parts, 12), torch.Generator().manual_seed(0)
    scores = torch.rand(parts.train.n_users, parts.train.n_items, generator=generator)
    lists, of_all = test.both_lists(Ranker(Fixed(scores), parts.train), 5)
    for user, listed in zip(test.users, lists.items, strict=True):
        ordered = sorted(items_of(test.candidates, user), key=lambda item: -scores[user, item])
        assert listed.tolist() == ordered[:5]
    whole = Holdout.of_test(parts).lists(Ranker(Fixed(scores), parts.train), 5)
    assert np.array_equal(of_all.items, whole.items)


def test_candidates_raise_scores_change_no_choice_and_keep_the_ranks_among_all_items():
    options = {"models": "gmf,ease", "seeds": 1, "epochs": 4, "jobs": 1, "k": 5}
    plain, sampled = (siftrec.bench(planted(), candidates=n, **options) for n in (None, 20))
    assert (sampled.results["ndcg@5"] > plain.results["ndcg@5"]).all()
    kept = sampled.among_all_items.results
    assert kept.drop(columns="regret").equals(plain.results.drop(columns="regret"))
    assert sampled.curves["valid_ndcg"].equals(plain.curves["valid_ndcg"])
