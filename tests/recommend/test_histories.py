"""A history takes the same path as a known user's rows."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import siftrec

WEIGHTED = {"signal_power": 1, "repeat_power": 0.5, "event_weights": "purchase=4"}
RECENT = WEIGHTED | {"focus": 1}
SETTINGS = {
    **dict.fromkeys(("ease", "itemknn", "svd", "als", "profiles"), RECENT),
    **dict.fromkeys(("popularity", "recent", "repeat"), WEIGHTED),
    "auto": {"budget": 1},
}
USERS = [f"u{n}" for n in range(0, 120, 12)]


@cache
def shop_log():
    """Events with types, ratings, repeats, dislikes, equal times and unusual column names."""
    rng = np.random.default_rng(0)
    log = siftrec.simulate(users=120, items=150, interactions=2400).sample(
        3200, replace=True, random_state=0
    )
    return pd.DataFrame(
        {
            "who": log["user"].to_numpy(),
            "what": log["item"].to_numpy(),
            "when": 1.7e9 + 86_400 * rng.integers(40, size=len(log)),
            "action": rng.choice(["view", "purchase", "dislike"], len(log), p=[0.7, 0.25, 0.05]),
            "stars": rng.choice([np.nan, 1, 3, 4, 5], len(log), p=[0.3, 0.05, 0.15, 0.25, 0.25]),
            "text": [f"a fine topic{item[-1]}" for item in log["item"]],
        }
    )


@cache
def shop_model(name, repeats=False):
    settings = {name: SETTINGS[name]}
    reading = {"user_col": "who", "item_col": "what", "time_col": "when", "clean": "stars >= 4"}
    return siftrec.fit(shop_log(), model=name, settings=settings, repeats=repeats, **reading)


def events_of(user):
    return shop_log()[shop_log()["who"] == user]


def assert_same_list(found, expected):
    assert_frame_equal(found[["item", "score"]], expected[["item", "score"]], rtol=1e-4)


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("name", SETTINGS)
def test_a_users_own_events_give_that_users_list(name, repeats, tmp_path):
    shop_model(name, repeats).save(tmp_path / "model")
    model = siftrec.load_model(tmp_path / "model")
    for user in USERS:
        events, expected = events_of(user), model.recommend(user)
        assert_same_list(model.recommend(history=events), expected)
        assert_same_list(model.recommend(history=events.drop(columns="who")[::-1]), expected)
        assert_same_list(model.recommend(user, history=events), expected)
        latest = events.loc[events["when"].idxmax(), "what"]
        assert_same_list(model.recommend(user, history=latest), expected)


def test_cdae_keeps_a_known_users_own_vector(log, fitted):
    model = fitted("cdae")
    assert_same_list(model.recommend("u3", history=log[log["user"] == "u3"]), model.recommend("u3"))


def test_the_last_item_named_is_the_latest():
    model, items = shop_model("ease"), ["i3", "i50", "i7"]
    timed = pd.DataFrame({"item": items, "time": [1.8e9, 1.8e9 + 1, 1.8e9 + 2]})
    assert_same_list(model.recommend(history=items), model.recommend(history=timed))
    assert not model.recommend(history=items).equals(model.recommend(history=items[::-1]))


def test_a_new_dislike_counts_for_nothing_and_is_not_offered():
    model = shop_model("itemknn", repeats=True)
    before = model.recommend("u0", k=11)
    new = before[~before["item"].isin(events_of("u0")["what"])]["item"].iloc[0]
    dislike = pd.DataFrame({"what": [new], "action": "dislike", "when": 1.8e9})
    expected = before[before["item"] != new].reset_index(drop=True)
    assert_same_list(model.recommend("u0", history=dislike), expected)


def test_an_item_that_is_named_again_becomes_the_latest():
    model = shop_model("svd")
    events = pd.DataFrame({"item": ["i3", "i50", "i3"], "time": [1.8e9, 1.8e9 + 1, 1.8e9 + 2]})
    assert_same_list(model.recommend(history=events["item"]), model.recommend(history=events))


def test_a_dislike_without_a_time_rules_out_an_item_that_the_user_has():
    model = shop_model("repeat", repeats=True)
    best = model.recommend("u0")["item"][0]
    dislike = pd.DataFrame({"what": [best], "action": "dislike"})
    assert best not in set(model.recommend("u0", history=dislike)["item"])


@pytest.mark.parametrize("rows", [0, 2])
def test_a_table_without_items_is_an_empty_history(rows):
    model, empty = shop_model("ease"), events_of("u0")[:rows].assign(what=None)
    assert_same_list(model.recommend("u0", history=empty), model.recommend("u0"))


def test_weights_add_up_alike_in_the_log_and_in_a_history():
    reading = {"user_col": "who", "item_col": "what", "time_col": "when", "weights": "purchase=3"}
    model = siftrec.fit(shop_log(), model="itemknn", **reading)
    for user in model.users.ids:
        assert_same_list(model.recommend(history=events_of(user)), model.recommend(user))


def test_a_history_has_the_logs_order_of_day_and_month(log):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(log)) % 90, "D")
    dated = log[["user", "item"]].assign(date=days.strftime("%d/%m/%Y"))
    model = siftrec.fit(dated, model="ease", settings="ease.focus=1")
    events = pd.DataFrame({"item": ["i1", "i2"], "date": ["01/06/2024", "02/05/2024"]})
    assert_same_list(model.recommend(history=events), model.recommend(history=["i2", "i1"]))


def test_a_later_event_of_an_old_item_makes_it_the_latest():
    model, events = shop_model("ease"), events_of("u0")
    again = events[events["action"] == "purchase"].nsmallest(1, "when").assign(when=1.8e9, stars=5)
    found = model.recommend("u0", history=again)
    assert_same_list(found, model.recommend(history=pd.concat([events, again])))
    assert not np.allclose(found["score"], model.recommend("u0")["score"])


@pytest.mark.parametrize("header", [True, False])
def test_the_command_reads_events_as_the_log_was_read(log, run, header):
    log = log[["user", "item", "dwell", "time"]]
    log.to_csv("log.csv", index=False, header=header)
    log[log["user"] == "u3"].to_csv("u3.csv", index=False, header=header)
    options = "--set", "ease.focus=1", "--set", "ease.signal_power=1", "--clean", "dwell >= 10"
    assert run("fit", "log.csv", "--model", "ease", *options, "--out", "m").code == 0
    visitor, known = (
        run("recommend", "m", *a).table for a in (["--events", "u3.csv"], ["--user", "u3"])
    )
    assert_frame_equal(visitor[["item", "score"]], known[["item", "score"]])
    assert "has 120 users" in run("recommend", "m", "--events", "log.csv").err
