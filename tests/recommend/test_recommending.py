import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import siftrec
from siftrec import SiftrecError
from siftrec.models.registry import MODELS
from siftrec.scoring import ranking
from siftrec.scoring.abilities import ABILITIES
from siftrec.serving import lister


def items_of(log, user):
    return log.loc[log["user"] == user, "item"].tolist()


@pytest.mark.parametrize("name", MODELS.names())
def test_everyone_gets_a_full_list_without_any_item_of_theirs(log, fitted, name):
    lists = fitted(name).recommend(k=5)
    assert lists.groupby("user").size().to_dict() == dict.fromkeys(log["user"], 5)
    assert not log["liked"].all()
    assert lists.merge(log, on=["user", "item"]).empty


@pytest.mark.parametrize("name", ["cdae", "popularity", "itemknn"])
@pytest.mark.parametrize(("users_at_once", "users_a_thread"), [(1, 512), (7, 512), (120, 16)])
def test_lists_do_not_depend_on_batches(fitted, monkeypatch, name, users_at_once, users_a_thread):
    whole = fitted(name).recommend()
    monkeypatch.setattr(lister, "ROWS_AT_ONCE", 10 * users_at_once)
    monkeypatch.setattr(ranking, "FEWEST_USERS", users_a_thread)
    monkeypatch.setattr(lister, "cores", lambda: 3)
    assert max(map(len, fitted(name).stream())) == 10 * users_at_once
    assert_frame_equal(fitted(name).recommend(), whole)


def test_an_unknown_user_gets_popular_items_in_the_order_asked(log, fitted):
    lists = fitted("gmf").recommend(["u5", "stranger", "u1", "u5"], k=1)
    assert lists["user"].tolist() == ["u5", "stranger", "u1"]
    assert lists["source"].tolist() == ["model", "popularity", "model"]
    assert lists["item"][1] in set(log["item"].mode())


def test_a_user_with_every_item_gets_nothing_and_one_with_no_test_row_gets_a_list(log_of):
    log = log_of(list("abcdef"), list(range(6)))
    more = pd.DataFrame({"user": ["all"] * 6 + ["once"], "item": [*range(6), 0]})
    model = siftrec.fit(pd.concat([log, more]), model="bpr", epochs=1)
    assert model.recommend("all").empty
    assert model.recommend("once", k=5)["source"].tolist() == ["model"] * 5


def test_users_can_be_given_in_any_usual_way(fitted, tmp_path):
    model, users = fitted("ease"), ["u2", "u1"]
    (path := tmp_path / "users.txt").write_text("u2\nu1\n")
    frame = pd.DataFrame({"name": ["x", "y"], "User ID": users})
    for given in (path, frame, np.array(users), pd.Series(users), iter(users)):
        assert_frame_equal(model.recommend(given), model.recommend(users))
    assert list(model.recommend([])) == ["user", "rank", "item", "score", "source"]
    assert model.recommend([]).empty


def test_integer_ids_stay_integers_and_are_found_by_their_text(log_of):
    model = siftrec.fit(log_of(range(8), range(100, 108)), model="ease")
    expected = model.recommend([7])
    assert expected["user"].dtype == expected["item"].dtype == np.int64
    for given in (7, "7", [7.0], np.array([7])):
        assert_frame_equal(model.recommend(given), expected)
    assert model.recommend("007", k=1).loc[0, ["user", "source"]].tolist() == ["007", "popularity"]


def test_only_allowed_items_are_offered_and_unknown_ones_are_counted(fitted, capsys):
    model, allowed, users = fitted("gmf"), [f"i{n}" for n in range(12)], ["u1", "stranger"]
    full = model.recommend(users, k=80)
    expected = full[full["item"].isin(allowed)].groupby("user").head(3)
    lists = model.recommend(users, k=3, allowed=[*allowed, "gone"])
    assert lists["item"].tolist() == expected["item"].tolist()
    assert "1 of 13 allowed items, unknown to the model: 'gone'" in capsys.readouterr().err
    with pytest.raises(SiftrecError, match="knows no such allowed item"):
        model.recommend(allowed=["gone"])


@pytest.mark.parametrize("name", ["ease", "itemknn", "recent"])
def test_a_visitor_with_a_users_history_gets_that_users_list(log, fitted, name, capsys):
    model = fitted(name)
    lists = model.recommend(history=[*items_of(log, "u3"), "gone"])
    assert lists["item"].tolist() == model.recommend("u3")["item"].tolist()
    assert set(lists["source"]) == {"history"}
    assert "unknown to the model: 'gone'" in capsys.readouterr().err


def test_a_history_adds_to_a_known_users_items(log, fitted):
    model = fitted("cdae")
    best = model.recommend("u3")["item"][0]
    lists = model.recommend("u3", k=80, history=best)
    assert set(lists["item"]) == set(log["item"]) - {best, *items_of(log, "u3")}


def test_a_history_of_unknown_items_gets_popularity(fitted):
    model = fitted("ease")
    assert_frame_equal(model.recommend(history=["gone"]), model.recommend("visitor"))


def test_embeddings_multiply_to_the_scores_and_their_cosines_give_similar_items(fitted):
    model = fitted("lightgcn")
    users, items = model.embeddings("users"), model.embeddings("items")
    lists = model.recommend("u1")
    np.testing.assert_allclose(items.loc[lists["item"]] @ users.loc["u1"], lists["score"], 1e-4)
    units = items.div(np.linalg.norm(items, axis=1), axis=0)
    nearest = (units @ units.loc["i4"]).drop("i4").nlargest(5)
    assert model.similar("i4", k=5)["similar"].tolist() == nearest.index.tolist()


@pytest.mark.parametrize("name", ["itemknn", "ease"])
def test_items_with_no_link_are_not_similar(log_of, name):
    log = pd.concat([log_of(list("abcde"), list("ABCDE")), log_of(list("vwxyz"), list("VWXYZ"))])
    assert set(siftrec.fit(log, model=name).similar("A")["similar"]) == set("BCDE")


@pytest.mark.parametrize(
    ("name", "ask", "message"),
    [
        ("gmf", lambda model: model.recommend(history=["i1"]), "cannot use a history.*ease.*auto"),
        ("ease", lambda model: model.recommend(["u1", "u2"], history=["i1"]), "one user's"),
        ("ease", lambda model: model.embeddings(), "has no embeddings.*gmf"),
        ("ease", lambda model: model.recommend(k=0), "k cannot be 0"),
        ("recent", lambda model: model.similar(), "no measure of similar items.*auto"),
    ],
)
def test_what_cannot_be_done_is_explained(fitted, name, ask, message):
    with pytest.raises(SiftrecError, match=message):
        ask(fitted(name))


@pytest.mark.parametrize("name", MODELS.names())
def test_the_lists_of_able_models_are_true(fitted, name):
    model = fitted(name)
    asks = {
        "history": lambda: model.recommend(history="i1"),
        "similar": lambda: model.similar("i1"),
        "embeddings": model.embeddings,
        "explain": lambda: model.explain("u1", model.recommend("u1", 1)["item"][0]),
    }
    for ability, (problem, able) in ABILITIES.items():
        if name in able.split(", "):
            assert len(str(asks[ability]()))
        else:
            with pytest.raises(SiftrecError, match=problem):
                asks[ability]()


@pytest.mark.parametrize("options", [{"model": "ease"}, {"model": "bpr", "epochs": 30}])
def test_suspects_find_planted_noise(log, split, options):
    suspects = siftrec.fit(split, **options).suspects()
    rows = suspects.merge(log, on=["user", "item"], validate="one_to_one")
    noisy, clean = (rows.loc[rows["liked"] == v, "suspicion"].to_numpy() for v in (False, True))
    measured = (1 + np.sign(noisy[:, None] - clean).mean()) / 2
    assert len(rows) == len(log)
    assert suspects["suspicion"].is_monotonic_decreasing
    assert suspects.attrs["auc"] == pytest.approx(measured)
    assert measured > suspects.attrs["unpopularity_auc"] > 0.5


def test_ids_are_found_with_the_padding_that_loading_removes(fitted):
    model = fitted("ease")
    padded = model.recommend("u1  ", history=[" i2"], allowed=["i3 ", "i4\t", "i5 "])
    assert_frame_equal(padded, model.recommend("u1", history=["i2"], allowed=["i3", "i4", "i5"]))
