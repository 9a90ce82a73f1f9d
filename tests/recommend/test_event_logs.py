"""What `fit` recommends, given logs with dislikes, weights, repeats and gaps."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import siftrec
from siftrec.data.interactions import Interactions
from siftrec.fitting.auto.choice import Choice
from siftrec.scoring.weighting import decayed_counts

QUICK = {"auto.budget": 3}
DAY = 86_400


@pytest.fixture(scope="module")
def clicks(log):
    return log[["user", "item", "time"]]


def with_hated(clicks, column, liked, hated):
    """Three users in four reject one item, and u0 rejects one that others like."""
    users = clicks.drop_duplicates("user", keep="last")
    unseen = sorted(set(clicks.item) - set(clicks.item[clicks.user == "u0"]))
    rejections = pd.concat(
        [users[:90].assign(item="HATED"), users[:1].assign(user="u0", item=unseen[0])]
    )
    log = pd.concat([clicks.assign(**{column: liked}), rejections.assign(**{column: hated})])
    return log, unseen[0]


@pytest.mark.parametrize(
    ("column", "liked", "hated", "model"),
    [
        ("event", "like", "dislike", "auto"),
        ("event", "purchase", "refund", "svd"),
        ("clicked", 1, 0, "popularity"),
        ("label", 1, 0, "itemknn"),
        ("rating", 5, 1, "ease"),
        ("Quantity", 2, -1, "bpr"),
    ],
)
def test_a_rejected_item_is_in_no_list(column, liked, hated, model, clicks, tmp_path, capsys):
    log, disliked = with_hated(clicks, column, liked, hated)
    options = {"auto": {"settings": QUICK}, "bpr": {"epochs": 2}}.get(model, {})
    siftrec.fit(log, model=model, **options).save(tmp_path / "model")
    assert f"Took as negative: {column} " in capsys.readouterr().err
    loaded = siftrec.load_model(tmp_path / "model")
    lists = loaded.recommend([*set(log.user), "newcomer"], k=100)
    assert "HATED" not in set(lists.item)
    assert set(lists.user[lists.item == disliked]) & {"u0", "newcomer"} == {"newcomer"}
    if model in ("auto", "ease"):
        assert "HATED" not in set(loaded.similar(k=100).similar)
        assert {"HATED", disliked}.isdisjoint(loaded.recommend("u0", 100, history="i1").item)


def test_negative_none_counts_them_again(clicks):
    log, _ = with_hated(clicks, "event", "like", "dislike")
    model = siftrec.fit(log, model="popularity", negative="none")
    assert model.recommend("newcomer", k=1).item.item() == "HATED"


def test_a_user_with_only_dislikes_gets_the_other_popular_items(clicks):
    best, second = clicks.item.value_counts().index[:2]
    log = pd.concat([clicks.assign(rating=5), clicks[:1].assign(user="grump", item=best, rating=1)])
    first = siftrec.fit(log, model="ease").recommend("grump", k=1).iloc[0]
    assert (first["item"], first["source"]) == (second, "popularity")


def test_later_repeats_change_no_test_score(log):
    rated = log[["user", "item", "time"]].assign(rating=np.where(log.liked, 4, 3))
    repeats = rated[:400].assign(time=rated.time.max() + 1, rating=5)
    control, leaky = (
        siftrec.fit(rows, settings=QUICK).card.test for rows in (rated, pd.concat([rated, repeats]))
    )
    assert control == leaky


@pytest.mark.parametrize(("weight", "expected"), [(2, ["seen", 60]), (8, ["bought", 160])])
def test_weights_are_amounts_and_not_an_order(weight, expected, clicks):
    users = clicks.drop_duplicates("user")
    extra = [
        users[:60].assign(item="seen", event="view"),
        users[:20].assign(item="bought", event="buy"),
    ]
    log = pd.concat([clicks.assign(event="peek"), *extra])
    model = siftrec.fit(log, model="popularity", weights=f"peek=0.1,view=1,buy={weight}")
    assert model.recommend("newcomer", k=1)[["item", "score"]].iloc[0].tolist() == expected


def test_weights_reach_a_learned_model(log):
    events = log[["user", "item"]].assign(event=np.where(log.liked, "buy", "view"))
    model = siftrec.fit(events, model="bpr", epochs=1, weights="buy=8")
    assert model.card.chosen.method == "weighted"


def test_auto_learns_which_type_of_event_tells_more():
    log = siftrec.simulate(users=400, items=150, interactions=12_000, noise=0.6)
    events = log[["user", "item"]].assign(event=np.where(log.liked, "buy", "view"))
    model = siftrec.fit(events, settings={"auto.budget": 10})
    leader = Choice.parse(model.card.model_options).members[0]
    assert leader.options["event_weights"]["buy"] > 1


@pytest.fixture(scope="module")
def groceries():
    """Each of 60 users buys one of their own three staples on most days, and else anything."""
    rng = np.random.default_rng(0)
    staples = rng.permuted(np.tile(np.arange(100), (60, 1)), axis=1)[:, :3]
    rows = [
        (user, rng.choice(staples[user]) if rng.random() < 0.7 else rng.integers(100), day * DAY)
        for user in range(60)
        for day in range(19_000, 19_040)
    ]
    return pd.DataFrame(rows, columns=["user", "item", "time"]), staples


def test_repeats_let_auto_offer_a_users_own_staples(groceries, tmp_path):
    log, staples = groceries
    siftrec.fit(log, repeats=True, settings=QUICK).save(tmp_path / "model")
    model = siftrec.load_model(tmp_path / "model")
    assert "repeat" in [trial["candidate"] for trial in model.card.trials]
    lists = model.recommend(range(60), k=3).item.to_numpy().reshape(60, 3)
    assert (np.sort(lists) == np.sort(staples)).all(1).mean() > 0.9
    assert model.card.test["ndcg@20"] > 0.5
    assert siftrec.fit(log, settings=QUICK).recommend().merge(log).empty


def test_a_history_adds_to_a_known_users_own_counts(groceries):
    log, staples = groceries
    model = siftrec.fit(log, model="repeat", repeats=True)
    new = min(set(range(100)) - set(log.item[log.user == 0]))
    before, after = (
        model.recommend(0, k=100, history=h).set_index("item").score for h in (None, new)
    )
    assert set(after.index[:3]) == set(staples[0])
    assert (after - before)[lambda change: change != 0].to_dict() == {new: 1}


def test_a_returned_item_is_masked_even_with_repeats(groceries):
    log, staples = groceries
    returned = pd.DataFrame({"user": 0, "item": staples[0, :1], "time": 19_050 * DAY, "qty": -1})
    model = siftrec.fit(pd.concat([log.assign(qty=1), returned]), model="repeat", repeats=True)
    assert set(staples[0]) - set(model.recommend(0, k=100).item) == {staples[0, 0]}


def test_a_study_counts_repeats_as_targets(groceries):
    study = siftrec.bench(groceries[0], repeats=True, models="repeat,popularity", jobs=1)
    scores = study.results.set_index("model")["ndcg@20"]
    assert scores["repeat"] > 0.5 > 2 * scores["popularity"]


def test_evenly_spread_events_decay_exactly():
    times = np.array([0.0, 40 * DAY]), np.array([20.0 * DAY, 40 * DAY])
    rows = Interactions(
        np.zeros(2, int),
        np.arange(2),
        1,
        2,
        None,
        times[0],
        counts=np.array([3, 2]),
        last_times=times[1],
    )
    assert decayed_counts(rows, 10, now=40 * DAY) == pytest.approx([1 / 16 + 1 / 8 + 1 / 4, 2])


def test_guests_count_towards_popularity_only(clicks, tmp_path):
    log = pd.concat([clicks, clicks[:300].assign(user="guest", item="hot")])
    siftrec.fit(log, model="popularity").save(tmp_path / "model")
    model = siftrec.load_model(tmp_path / "model")
    assert "guest" not in model.users.ids
    assert model.recommend("guest", k=1)[["item", "score"]].iloc[0].tolist() == ["hot", 300]


@pytest.mark.parametrize("model", ["auto", "itemknn", "ease", "svd"])
def test_a_user_with_no_neighbours_gets_popular_items(model, clicks):
    lone = pd.DataFrame({"user": [f"lone{n}" for n in range(50)], "item": range(50)})
    log = pd.concat([clicks[["user", "item"]], lone.astype(str)])
    fitted = siftrec.fit(log, model=model, settings=QUICK if model == "auto" else {})
    lists = fitted.recommend("lone0", k=3)
    assert lists.item.tolist() == fitted.recommend("newcomer", k=3).item.tolist()
    assert set(lists.source) == {"popularity"}


def test_a_toy_log_fits_and_says_that_nothing_was_tested(run):
    rows = ["p0,thing0", *(f"p{n},thing{m}" for n in (1, 2, 3) for m in (0, 1))]
    rows += [f"p{n},thing{m}" for n in range(4, 9) for m in (4, 5)] + ["p9,thing5"]
    Path("toy.csv").write_text("\n".join(["user,item", *rows]))
    assert "Nothing could be tested" in run("fit", "toy.csv", "--out", "toy.siftrec").out
    lists = run("recommend", "toy.siftrec", "--user", "p0").table
    assert lists[["item", "source"]].to_numpy().tolist() == [
        ["thing1", "model"],
        ["thing5", "popularity"],
        ["thing4", "popularity"],
    ]
    assert "validation part of toy is empty" in run("bench", "toy.csv", "--out", "study").err


def test_a_float_finds_its_user_and_an_unknown_one_is_noted(clicks, tmp_path, capsys):
    clicks.assign(user=clicks.user.str[1:].astype(float)).to_csv(tmp_path / "log.csv", index=False)
    model = siftrec.fit(tmp_path / "log.csv", model="ease")
    for user in (17, "17", 17.0, "17.0", np.float32(17)):
        assert set(model.recommend(user).source) == {"model"}
    capsys.readouterr()
    model.recommend([17, 999])
    assert (
        "Gave popular items to 1 of 2 users, unknown to the model: '999'" in capsys.readouterr().err
    )
