"""A rolling backtest, against fitting on the events before each cut-off."""

import numpy as np
import pandas as pd
import pytest

import siftrec
from siftrec.data.durations import DAY
from siftrec.evaluation.backtest import Backtest
from siftrec.evaluation.statistics import Estimate
from siftrec.fitting.auto.choice import Choice, Member
from siftrec.fitting.auto.estimator import Auto
from siftrec.models.estimator import Job
from siftrec.models.options import TrainingOptions
from siftrec.models.registry import MODELS
from siftrec.scoring.query import Query

from helpers import dense_scores, news, recipe, solved, spec

LOG = news(days=40, each=60, users=80)
STEADY = LOG.assign(item=np.random.default_rng(0).zipf(1.3, len(LOG)) % 150)


def pairs_of(split, rows):
    return set(zip(split.user_ids[rows.users], split.item_ids[rows.items], strict=True))


@pytest.mark.parametrize("repeats", [False, True])
def test_each_window_knows_the_past_and_scores_what_follows(repeats):
    rng = np.random.default_rng(0)
    log = STEADY.assign(event=rng.choice(["buy", "return"], len(STEADY), p=[0.9, 0.1]))
    log.loc[::20, "user"] = None
    split = siftrec.load(log, horizon="1d", repeats=repeats, negative="auto")
    parts, known = split.under("strict"), log.dropna().astype({"user": int})
    windows = Backtest.of_validation(parts).windows + Backtest.of_test(parts).windows
    assert len(windows) >= 6

    def latest(events, kind):
        last = events.groupby(["user", "item"])["event"].last()
        return set(last[last == kind].index)

    for cutoff, (holdout, rows, _) in zip(split.rolling.timeline.cutoffs, windows, strict=True):
        past, after = (
            known[known.time < cutoff],
            known[known.time.between(cutoff, cutoff + DAY - 1)],
        )
        masked = latest(past, "return") | (set() if repeats else latest(past, "buy"))
        assert pairs_of(split, rows) == latest(past, "buy")
        assert pairs_of(split, holdout.seen) == masked
        assert pairs_of(split, holdout.targets) == latest(after, "buy") - masked
        assert max(rows.latest_times.max(), rows.anonymous.times.max()) < cutoff
        assert len(set(rows.anonymous.times)) == len(rows.anonymous.times)


@pytest.mark.parametrize(("log", "model"), [(LOG, "ease"), (STEADY, "trending")])
def test_the_score_is_that_of_fitting_at_each_cutoff(log, model):
    split, scores = siftrec.load(log, horizon="1d"), []
    for cutoff in np.split(split.rolling.timeline.cutoffs, 2)[1]:
        past, after = log[log.time < cutoff], log[log.time.between(cutoff, cutoff + DAY - 1)]
        lists = siftrec.fit(past, model=model).recommend(after.user.unique(), k=3)
        for user, items in after.groupby("user").item:
            if new := set(items) - set(past.item[past.user == user]):
                scores.append(lists.item[lists.user == user].isin(new).sum() / len(new))
    assert siftrec.fit(split, model=model, k=3).card.test["recall@3"] == pytest.approx(
        np.mean(scores)
    )


@pytest.mark.parametrize("model", ["ease", "als", "graph-filter"])
def test_where_items_last_a_model_is_solved_once_and_histories_follow(model):
    parts = siftrec.load(STEADY, horizon="1d").under("strict")
    fitted, test = recipe(model).fit(Job.of(parts)), Backtest.of_test(parts)
    ranker, rows = [*fitted.rankers(test)][-1], test.windows[-1].rows
    user = int(np.argmax(rows.user_counts - parts.train.user_counts))
    history = rows.of_users(np.array([user]))
    expected = solved(model, parts.train).scores(
        Query(np.array([user]), history, history, None, True)
    )
    np.testing.assert_allclose(dense_scores(ranker.scorer, rows)[user], expected[0], atol=1e-4)
    assert not np.allclose(dense_scores(fitted.ranker.scorer, parts.train)[user], expected[0])


def test_a_user_whom_a_network_never_met_gets_popular_items():
    late = pd.DataFrame(
        {"user": 999, "item": [1, 2, 3], "time": STEADY.time.max() - DAY * np.arange(3)}
    )
    split = siftrec.load(pd.concat([STEADY, late]), horizon="1d")
    test, stranger = (
        Backtest.of_test(parts := split.under("strict")),
        list(split.user_ids).index(999),
    )
    for model, is_popular in (("gmf", True), ("cdae", False), ("itemknn", False)):
        fitted = recipe(model).fit(Job.of(parts, options=TrainingOptions(epochs=1)))
        lists = test.lists(fitted.rankers(test), 1)
        assert lists.is_popular[test.users == stranger][-1, 0] == is_popular


def test_test_events_change_no_choice():
    split = siftrec.load(LOG, horizon="1d")
    is_tested = LOG.time >= split.rolling.timeline.starts[1]
    other = LOG.assign(user=LOG.user + 50 * is_tested, item=LOG.item + 1000 * is_tested)
    first, second = (
        siftrec.fit(log, horizon="1d", settings={"auto.budget": 0.5}).card for log in (LOG, other)
    )
    assert (first.trials, first.model_options) == (second.trials, second.model_options)
    assert first.test != second.test


def test_ids_of_the_test_periods_are_in_no_table_and_no_earlier_list():
    split = siftrec.load(LOG, horizon="1d")
    parts, start = split.under("strict"), split.rolling.timeline.starts[1]
    assert parts.train.n_items == LOG.item[LOG.time < start].nunique() < len(split.item_ids)
    fitted = recipe("cdae").fit(Job.of(parts, options=TrainingOptions(epochs=1)))
    for backtest in (Backtest.of_validation(parts), Backtest.of_test(parts)):
        lists = backtest.lists(fitted.rankers(backtest), 500).items
        for window, own in zip(backtest.windows, backtest.by_window(lists), strict=True):
            assert window.rows.item_counts[own[own >= 0]].min() > 0


def test_auto_lists_an_item_that_appears_during_the_test():
    is_late = STEADY.time > STEADY.time.max() - 2 * DAY
    log = STEADY.assign(item=STEADY.item.mask(is_late & (STEADY.index % 2 == 0), 999))
    parts = siftrec.load(log, horizon="1d").under("strict")
    members = [Member.of(spec(MODELS, name)) for name in ("trending", "als")]
    fitted = Auto.fit_job(Choice(members=members, newcomers=members[0]), Job(rows=parts.train))
    test = Backtest.of_test(parts)
    last = test.by_window(test.lists(fitted.rankers(test), 1).items)[-1]
    assert not test.ages_fast
    assert np.bincount(last[:, 0]).argmax() >= parts.train.n_items


def test_candidates_are_drawn_although_a_period_is_empty():
    log = STEADY[~(STEADY.time.max() - STEADY.time).between(DAY / 2, 2.5 * DAY)]
    study = siftrec.bench(log, horizon="1d", models="popularity", candidates=20, jobs=1)
    assert study.results["ndcg@20"][0] > study.among_all_items.results["ndcg@20"][0] > 0
    assert (study.per_user().cutoff.drop_duplicates().diff() == pd.Timedelta(days=2)).any()


def test_a_user_with_several_lists_counts_once_in_an_interval():
    values = np.random.default_rng(0).random((1, 50))
    once, users = Estimate.of(values), np.arange(50).repeat(4)
    assert Estimate.of(values.repeat(4, 1), users).interval() == pytest.approx(once.interval())
    assert Estimate.of(values.repeat(4, 1)).margin() < 0.51 * once.margin()


def test_intervals_cover_the_mean_when_some_users_come_daily():
    rng = np.random.default_rng(0)
    users = np.arange(300).repeat(rng.choice([1, 2, 20], 300))
    draws = (rng.normal(size=300)[users] + rng.normal(size=len(users)) for _ in range(400))
    estimates = [Estimate.of(values[None], users) for values in draws]
    assert np.mean([abs(one.mean) < one.margin() for one in estimates]) > 0.92


def test_a_study_scores_each_list_and_its_intervals_allow_for_users(tmp_path):
    options = {"models": "gmf,trending,ease", "epochs": 2, "seeds": 1, "jobs": 1}
    siftrec.bench(LOG, tmp_path, horizon="1d", **options)
    study = siftrec.load_study(tmp_path)
    lists = study.per_user().query("model == 'trending'")
    expected = Estimate.of(lists["ndcg@20"].to_numpy()[None], lists.user.to_numpy())
    assert not lists.user.is_unique
    assert study.views[0].means.margin[1] == pytest.approx(expected.margin())
    card = siftrec.fit(LOG, model="trending", horizon="1d").card
    assert (card.verdict.score, card.verdict.margin) == pytest.approx(
        (expected.mean, expected.margin())
    )
    assert (
        f"{len(lists)} lists of {card.test_users} test users"
        in (tmp_path / "report.html").read_text()
    )


def test_noise_is_added_at_one_cutoff():
    with pytest.raises(siftrec.SiftrecError, match="rolling split"):
        siftrec.bench(LOG, noise=0.2, split="rolling")
    study = siftrec.bench(siftrec.load(LOG, horizon="1d"), models="ease", noise=0.2, jobs=1)
    assert study.manifest.datasets[0].summary["strategy"] == "global-time"
