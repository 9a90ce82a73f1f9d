from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import siftrec
from siftrec.common import memory
from siftrec.common.component import Spec
from siftrec.data.mentions import cells
from siftrec.evaluation.backtest import Backtest, Window
from siftrec.evaluation.holdout import Holdout
from siftrec.fitting.auto import families
from siftrec.fitting.auto.choice import Choice, Member
from siftrec.fitting.auto.climbing import hill_climb
from siftrec.fitting.auto.estimator import Auto
from siftrec.fitting.auto.mixing import best_mix, best_shares, without_idle_members
from siftrec.fitting.auto.pool import SOFTNESS, ItemPool
from siftrec.fitting.auto.trials import Tried
from siftrec.fitting.auto.validation import Scores, ValidationScorer
from siftrec.models.estimator import Job
from siftrec.models.registry import MODELS
from siftrec.report.sections.provenance import reasons
from siftrec.scoring.scorers import Popular

from helpers import dense_scores, rows_of, solved

QUICK = {"auto.budget": 0.3}


@pytest.fixture(scope="module")
def model(fitted):
    return fitted("auto")


def searched(split, parts=None, **options):
    fitted = Auto.fit_job(
        Auto.Config(**{"budget": 0.3} | options), Job.of(parts or split.under("strict"))
    )
    return SimpleNamespace(**fitted.account, validation=fitted.validation)


def judge_of(targets, train):
    return ValidationScorer.of(Backtest((Window(Holdout(targets, train), train),)), targets, 1, 1)


def test_it_is_the_default_and_explains_its_choice(split, capsys):
    model = siftrec.fit(split, settings=QUICK)
    (choice,) = (line for line in model.card.reasons if line.startswith("Chose"))
    assert model.card.model == "auto"
    assert model.card.model_options["members"][0]["model"] in choice
    assert choice in capsys.readouterr().err
    assert choice in repr(model)


def test_it_tries_the_baselines_and_starts_every_family_before_it_improves_them(model):
    tried = [trial["candidate"].split()[0] for trial in model.card.trials]
    kinds = [name for name in dict.fromkeys(tried) if name != "lift"]
    assert kinds[:6] == ["popularity", "trending", "recent", "itemknn", "ease", "graph-filter"]
    assert kinds[6:] == ["als", "svd", "sparse-ease"]
    assert tried[: tried.index("sparse-ease")].count("als") == 1
    assert sum(trial["cost"] for trial in model.card.trials) <= 10
    assert model.scores.loc["ndcg@20", "model"] > 1.5 * model.scores.loc["ndcg@20", "popularity"]


def test_a_small_budget_leaves_out_what_is_slow_and_says_so(split):
    found = searched(split, budget=0.001)
    kinds = {trial["candidate"].split()[0] for trial in found.trials}
    assert kinds == {"popularity", "trending", "recent", "itemknn"}
    assert any(line.startswith("Skipped: ease would take") for line in found.reasons)


def test_ease_is_left_out_where_it_does_not_fit(split, monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 200_000)
    found = searched(split)
    assert not any(trial["candidate"].startswith("ease") for trial in found.trials)
    assert any("ease on" in line and "of memory" in line for line in found.reasons)


def test_scores_are_the_members_weighted_sum(split):
    weights, rows = {"ease": 1, "popularity": 0.01, "als": 0.1}, split.under("strict").train
    members = [Member.of(Spec.of(MODELS.find(name)), weight=w) for name, w in weights.items()]
    blend = Auto.fit_job(
        Choice(members=members, newcomers=members[1]), Job(rows=rows)
    ).ranker.scorer
    expected = sum(w * dense_scores(solved(name, rows), rows) for name, w in weights.items())
    np.testing.assert_allclose(dense_scores(blend, rows), expected, atol=1e-6)
    ease, als = (solved(name, rows).likeness(np.arange(3)) for name in ("ease", "als"))
    np.testing.assert_allclose(blend.likeness(np.arange(3)), ease + 0.1 * als, atol=1e-6)


def test_the_number_of_threads_changes_no_choice(split):
    one, three = (
        siftrec.fit(split, jobs=jobs, settings={"auto.budget": 1}).card for jobs in (1, 3)
    )
    assert [t["candidate"] for t in one.trials] == [t["candidate"] for t in three.trials]
    assert one.test == pytest.approx(three.test, abs=1e-3)


def test_without_the_signal_other_labels_change_nothing(split):
    def flipped(rows):
        return replace(rows, signal=-rows.signal, clean=~rows.clean)

    other = replace(split, train=flipped(split.train), valid=flipped(split.valid))
    assert searched(split, signal=False).trials == searched(other, signal=False).trials
    assert searched(split).trials != searched(other).trials


def test_other_test_rows_change_no_choice(split):
    others = replace(split, test=split.test.take(np.arange(len(split.test)) % 3 == 0))
    first, second = (siftrec.fit(s, settings=QUICK).card for s in (split, others))
    assert (first.trials, first.model_options) == (second.trials, second.model_options)


def test_reviews_are_used_where_they_help_and_are_not_saved(tmp_path):
    # Too few clicks to link the items of a topic, which their reviews name.
    rng = np.random.default_rng(0)
    rows = [
        (user, item, f"A fine topic{user % 30} thing")
        for user in range(200)
        for item in user % 30 + 30 * rng.choice(12, 3, replace=False)
    ]
    split = siftrec.load(pd.DataFrame(rows, columns=["user", "item", "text"]))
    with_text, without = (
        siftrec.fit(
            split, settings={"auto.budget": 1.5, "auto.reviews": reviews, "auto.refit": False}
        )
        for reviews in (True, False)
    )
    assert "profiles" in [member["model"] for member in with_text.card.model_options["members"]]
    assert with_text.card.test["ndcg@20"] > 1.1 * without.card.test["ndcg@20"]
    with_text.save(tmp_path / "model")
    assert b"topic" not in (tmp_path / "model").read_bytes()
    assert_frame_equal(siftrec.load_model(tmp_path / "model").recommend(), with_text.recommend())


def test_reviews_with_no_shared_term_are_skipped(split):
    blank = replace(split, train=replace(split.train, texts=cells([""] * len(split.train))))
    assert any("term in common" in line for line in searched(blank, budget=2).reasons)


def test_a_split_that_drifts_without_times_ships_the_latest_items(tmp_path):
    rng = np.random.default_rng(0)
    parts = {"train": (0, 300, 6), "valid": (300, 305, 2), "test": (303, 308, 2)}
    for name, (low, high, count) in parts.items():
        rows = [(u, i) for u in range(100) for i in rng.choice(range(low, high), count, False)]
        pd.DataFrame(rows, columns=["user", "item"]).to_csv(tmp_path / f"{name}.csv", index=False)
    model = siftrec.fit(tmp_path, settings=QUICK)
    assert set(model.recommend("stranger", k=5)["item"].astype(int)) == set(range(303, 308))
    alone = siftrec.fit(tmp_path, settings=QUICK | {"auto.refit": False})
    assert alone.card.test["ndcg@5"] == 0 < model.card.test["ndcg@5"]
    assert len(model.similar(model.items.ids[0], k=1)) == 1


def lists_for_all(judge, *rows):
    scorers = [[Popular(np.float32(row))] for row in rows]
    return [Tried(Spec.of(MODELS.find("popularity")), s, *judge.race(s, None)) for s in scorers]


@pytest.fixture(scope="module")
def judge(split):
    parts = split.under("strict")
    return judge_of(parts.valid, parts.train)


def test_the_pool_ranks_as_the_real_blend_does(judge):
    rows = np.random.default_rng(0).random((2, 80))
    pool = ItemPool(judge, lists_for_all(judge, *rows))
    (blended,) = lists_for_all(judge, rows.sum(0))
    np.testing.assert_allclose(pool.evaluate(pool.spreads), blended.scores)


def test_the_slope_is_that_of_ndcg_with_soft_ranks(judge):
    pool = ItemPool(judge, lists_for_all(judge, *np.random.default_rng(0).random((3, 80))))

    def soft_ndcg(shares):
        blend, total = shares @ pool.scores, 0
        for owner, place in zip(judge.backtest.owners, pool.places, strict=True):
            own = blend[pool.offsets[owner] : pool.offsets[owner + 1]]
            leads = (own - blend[place]) / (SOFTNESS * own.std())
            rank = 0.5 + (0.5 + 0.5 * leads / np.sqrt(1 + leads**2)).sum()
            total += 1 / np.log(rank + 1) / judge.ideal[owner]
        return total

    shares = np.array([0.2, 0.3, 0.5])
    expected = [
        (soft_ndcg(shares + step) - soft_ndcg(shares - step)) / 2e-6 for step in 1e-6 * np.eye(3)
    ]
    np.testing.assert_allclose(pool.slope(shares, np.ones(len(pool.places))) / 2, expected, 0.01)


def test_members_that_cannot_be_told_apart_share_the_weight():
    judge = judge_of(rows_of([[0]] * 20, 4), rows_of([[3]] * 20, 4))
    pool = ItemPool(judge, lists_for_all(judge, [9, 8, 0, 0], [9, 8, 0, 0], [0, 9, 0, 0]))
    first, second, third = best_shares(pool, judge.gains, np.ones(3))
    assert first == second > 0.45 > third


@pytest.mark.parametrize(("sizes", "kept"), [([0.1, 0.5], True), ([0.1, 9], False)])
def test_a_member_beyond_the_allowance_needs_a_clear_gain(sizes, kept):
    targets = rows_of([[1]] * 14 + [[0]] * 6, 4)
    judge = judge_of(targets, rows_of([[3]] * 20, 4))
    pool = ItemPool(judge, lists_for_all(judge, [2, 1, 0, 0], [1, 2, 0, 0]))
    assert without_idle_members(pool, judge.gains, np.array(sizes))[1].astype(bool) == kept


def test_stronger_signals_never_buy_a_plain_score_below_the_baselines():
    signal = np.repeat(np.float32([1, 5]), [60, 40])
    targets = rows_of([[0]] * 60 + [[1]] * 40, 4, signal=signal)
    judge = judge_of(targets, rows_of([[3]] * 100, 4))
    baseline, graded = finalists = lists_for_all(judge, [2, 1, 0, 0], [1, 2, 0, 0])
    assert graded.scores.beats(baseline.scores, 2)
    assert [part.tried for part in best_mix(judge, finalists, baseline).parts] == [baseline]


def test_a_poor_candidate_is_dropped_on_a_quarter_of_the_users():
    judge = judge_of(rows_of([[0], [0], [1]] * 800, 4), rows_of([[3]] * 2400, 4))
    good, poor = lists_for_all(judge, [2, 1, 0, 0], [0, 1, 2, 0])
    assert len(judge.race(poor.scorers, good.scores)[0]) == 600
    np.testing.assert_array_equal(judge.race(good.scorers, poor.scores)[0], good.lists)


@pytest.mark.parametrize(("lead", "settled"), [(0, 0.5), (0.5, 1), (-0.5, 0)])
def test_an_option_settles_between_values_that_cannot_be_told_apart(lead, settled):
    noise, users = np.tile([-0.1, 0.1], 50), np.arange(100)

    def attempt(spec, _=None):
        focus = spec.config.focus
        values = 1 + (focus > 0) * (noise + lead)
        return Tried(spec, (), users, Scores(values, values, users))

    start = attempt(Spec.of(MODELS.find("ease")))
    assert hill_climb(start, {"focus": (0, 1)}, attempt, settles=True).spec.config.focus == settled


def test_every_start_is_on_its_ladder(split):
    for family in (families.FIRST, *families.FAMILIES, families.REPEAT):
        for start in family.starts(split.train):
            values = start.config.model_dump() | {"event_weights": 1}
            assert all(values[name] in ladder for name, ladder in family.ladders.items())


@pytest.mark.parametrize("signal", [True, False])
def test_a_study_runs_it_once_marks_labels_and_keeps_the_reasons(split, signal):
    settings = QUICK | {"auto.signal": signal, "auto.refit": True}
    study = siftrec.bench(split, models="auto", seeds=2, jobs=1, settings=settings)
    found = searched(split, signal=signal)
    assert study.results["seed"].tolist() == [0]
    assert study.results["validation"][0] == found.validation
    assert study.manifest.datasets[0].competitors[0].reads_labels is signal
    assert next(iter(study.outcomes.values())).findings["reasons"] == found.reasons


@pytest.mark.parametrize("columns", [{}, {"time": 1.7e9, "rating": np.nan, "text": "ok ok"}])
@pytest.mark.parametrize("n_users", [1, 7])
def test_a_tiny_log_with_nothing_to_learn_is_served(log_of, n_users, columns):
    log = log_of(range(n_users), range(8)).assign(**columns)
    if columns:
        log.loc[0, "rating"] = 5
    model = siftrec.fit(log, settings=QUICK)
    lists = model.recommend()
    assert len(lists) == n_users * (len(model.items) - 4)
    assert np.isfinite(lists["score"]).all()
    assert len(model.recommend(history=[0])) == len(model.items) - 1


def test_a_random_split_is_never_taken_for_periods(split):
    parts = split.under("strict")
    untimed = replace(parts, train=replace(parts.train, times=None))
    for is_random in (False, True):
        found = searched(split, replace(untimed, is_random=is_random), refit=True)
        assert ("recent" in str(found.trials)) != is_random
    assert siftrec.load(siftrec.simulate(), time_col="none").under("strict").is_random


def test_validation_rows_drawn_for_a_ready_made_split_are_random(log, tmp_path):
    for name, rows in (("train", log[:2000]), ("test", log[2000:])):
        rows[["user", "item"]].to_csv(tmp_path / f"{name}.csv", index=False)
    assert siftrec.load(tmp_path).under("strict").is_random


def test_a_report_marks_auto_compares_it_and_gives_its_reasons(split):
    study = siftrec.bench(split, models="auto,popularity", seeds=1, jobs=1, settings=QUICK)
    (view,) = study.views
    assert list(view.verdicts("yardstick")["label"]) == ["auto†"]
    assert any(line.startswith("Chose") for line in reasons(study).sentences)
