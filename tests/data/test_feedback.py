"""Which events are negative, and what the others count for."""

import numpy as np
import pandas as pd
import pytest

import siftrec
from siftrec import SiftrecError


def everything(name, values, **options):
    """Thirty users give the nth item the nth value. Returns the rows by item."""
    rows = [(user, item, value) for user in range(30) for item, value in enumerate(values)]
    log = pd.DataFrame(rows, columns=["user", "item", name])
    split = siftrec.load(log, **{"negative": "auto"} | options)
    return split, split.everything()


def negative_values(name, values, **options):
    split, rows = everything(name, values, **options)
    return [values[item] for item in sorted(set(split.item_ids[rows.negatives().items]))]


@pytest.mark.parametrize(
    ("name", "values", "negative"),
    [
        ("rating", [1, 2, 3, 4, 5], [1, 2]),
        ("rating", [0.5, 2, 2.5, 4, 5], [0.5, 2]),
        ("rating", [0, 1, 4, 5, 10], [1, 4]),
        ("rating", [-1, 3, 7, 8, 10], [3]),
        ("rating", [0, 1, 2, 3, 4], [0, 1]),
        ("rating", [4, 5, 4, 5], []),
        ("rating", [1, 1, 1], []),
        ("rating", [-1, 1, 1], [-1]),
        ("rating", [-9.5, -0.1, 0, 3.2, 99], [-9.5, -0.1]),
        ("rating", [1] * 8 + [2, 2, 2, 3, 3, 4], []),  # These fall as counts do.
        ("stars", [20, 40, 60, 100], [20, 40]),
        ("signal", [1, 2, 3, 4, 5], [1, 2]),
        ("signal", [1, 1, 1, 1, 5], []),
        ("signal", [1.3, 20.7, 300], []),
        ("dwell", [0, 1, 1], []),
        ("plays", [1, 2, 3, 4, 5], []),
        ("label", [0, 1, 0], [0, 0]),
        ("clicked", [0, 1, 1], [0]),
        ("is_liked", [True, False, True], [False]),
        ("returned", [0, 1, 0], [1]),
        ("Quantity", [3, -1, 12], [-1]),
        ("event", ["view", "DISLIKE", "like"], ["DISLIKE"]),
        ("event_type", ["cart", "remove_from_cart", "purchase"], ["remove_from_cart"]),
        ("action", ["thumbsDown", "return_visit", "play"], ["thumbsDown"]),
        ("status", ["delivered", "Refunded", "shipped"], ["Refunded"]),
        ("feedback", ["like", "dislike", "like"], ["dislike"]),
        ("event", ["impression", "click", "buy"], ["impression"]),
        ("event", ["not_liked", "view_report", "remove_dislike", "return_to_cart"], ["not_liked"]),
        ("rating", [1] * 12 + [2, 2, 3, 5], [1] * 12 + [2, 2]),
        ("rating", [0, 0, 0], []),
        ("liked", ["yes", "no", "yes"], ["no"]),
    ],
)
def test_the_usual_negative_events(name, values, negative):
    assert negative_values(name, values) == negative


def test_what_is_taken_as_negative_is_a_condition_that_works():
    for name, values in (("rating", [0, 1, 4, 5, 10]), ("event", ["buy", "return", "skip"])):
        split, _ = everything(name, values)
        assert negative_values(name, values, negative=split.negative) == values[1:3]


def test_a_value_outside_the_scale_is_unrated():
    split, rows = everything("rating", [0, -1, 3, 5])
    assert set(split.item_ids[rows.items[np.isnan(rows.signal)]]) == {0, 1}
    assert "Took -1 or 0 as unrated, in 60 rows." in split.notes


def test_low_ratings_are_negative_beside_another_signal(log):
    split = siftrec.load(log.assign(dwell=30), clean="dwell >= 10")
    assert (split.negative, set(split.train.signal)) == ("rating <= 1.5", {30})


@pytest.mark.parametrize(("negative", "expected"), [("none", []), ("rating in (3, 4)", [3, 4])])
def test_the_option_overrides_them(negative, expected):
    assert negative_values("rating", [1, 2, 3, 4, 5], negative=negative) == expected


def test_a_study_keeps_them_unless_asked(log):
    kept, dropped = (siftrec.load(log, negative=n).under("strict") for n in (None, "auto"))
    assert len(kept.train) + len(kept.valid) + len(kept.test) == 30
    assert min(part.signal.min() for part in (dropped.train, dropped.valid, dropped.test)) == 2.5
    assert len(dropped.masked_in_test) == len(kept.masked_in_test) == 24


def one_pair(events, **options):
    rows = [("a", "x", event, 1_704_067_200 + n) for n, event in enumerate(events.split())]
    log = pd.DataFrame(
        [*rows, ("a", "y", "view", 1), ("b", "y", "buy", 1), ("b", "z", "return", 1)]
    )
    log.columns = ["user", "item", "event", "timestamp"]
    split = siftrec.load(log, negative="auto", **options)
    return split.everything().take(split.item_ids[split.everything().items] == "x")


@pytest.mark.parametrize(
    ("events", "is_negative"),
    [
        ("buy return", True),
        ("buy return buy", False),
        ("view dislike view view", True),
        ("dislike comment", True),
        ("cart remove_from_cart buy", False),
        ("impression view impression", False),
        ("impression impression", True),
    ],
)
def test_a_pair_has_its_latest_choice_or_rejection(events, is_negative):
    assert one_pair(events).is_negative.tolist() == [is_negative]


def test_negative_events_add_nothing_to_a_pair():
    pair = one_pair("impression view buy return buy impression", weights="view=1,buy=8")
    assert (pair.counts[0], pair.weights[0], pair.last_times[0]) == (3, 17, 1_704_067_204)


@pytest.mark.parametrize(("name", "good", "bad"), [("quantity", 1, -1), ("rating", 5, 1)])
def test_the_weight_of_a_type_leaves_a_return_or_a_low_rating_negative(name, good, bad, log):
    log = log.drop(columns="rating").assign(event="buy", **{name: [good, good, bad] * 10})
    assert siftrec.load(log, weights="buy=8", negative="auto").everything().is_negative.sum() == 10


def test_weights_can_name_ratings_and_overrule_their_sign():
    split, rows = everything("rating", [1, 2, 3, 5], weights={2: 0.1, 3: 0, 5: 4})
    kept = rows.positives()
    weights = dict(zip(split.item_ids[kept.items], kept.weights, strict=True))
    assert weights == pytest.approx({1: 0.1, 3: 4})


@pytest.mark.parametrize(
    ("name", "weights", "message"),
    [
        ("event", "viwe=1", "Did you mean 'view'"),
        ("event", "view", "view=1,purchase=8"),
        ("event", "view=lots", "valid number"),
        ("colour", "red=2", "needs event types"),
    ],
)
def test_weights_that_cannot_be_right_are_refused(name, weights, message):
    with pytest.raises(SiftrecError, match=message):
        everything(name, ["view", "red", "blue"], weights=weights)


STARS = [1, 2, 3, 4, 5, 4, 5, 3] * 5


@pytest.mark.parametrize("strays", [[-9], [-999], [999], [55, 55], [10], [-9, -1] + [999] * 20])
@pytest.mark.parametrize("name", ["rating", "score"])
def test_a_stray_value_is_unrated_and_leaves_the_scale(name, strays):
    split, rows = everything(name, STARS + strays)
    assert np.isnan(rows.signal).sum() == 30 * len(strays)
    assert set(rows.negatives().signal) == {1, 2}
    assert set(negative_values(name, STARS + strays, negative=split.negative)) == {1, 2}


@pytest.mark.parametrize(
    ("name", "values", "negative"),
    [
        ("rating", [0, 1] * 10 + [-1], {-1, 0}),
        ("rating", [0, 1, 999], {0}),
        ("rating", [-1, 0, 1], {-1}),
        ("rating", [-2] + [-1, 0, 1, 2] * 10, {-2, -1}),
        ("rating", [*range(1, 11), -9], {1, 2, 3, 4}),
        ("rating", [*STARS, 6], {1, 2}),
        ("score", [10, 35, 60, 85, 99, 100], {10, 35}),
        ("score", [10, 35, 60, 85, 400], set()),
    ],
)
def test_the_ends_of_a_scale(name, values, negative):
    assert set(negative_values(name, values)) == negative


def test_rare_large_amounts_are_kept():
    assert everything("signal", [1] * 30 + [20])[1].signal.max() == 20


def test_amounts_can_grow_after_training(log):
    split = siftrec.load(cycling(log, plays=[1, 1, 1, 1, 40]))
    assert split.test.signal.tolist() == [40] * 6


def cycling(log, **columns):
    """Values that follow from neither the user nor the item."""
    return log.drop(columns="rating").assign(**{n: np.resize(v, 30) for n, v in columns.items()})


@pytest.mark.parametrize(
    ("name", "values"),
    [
        (name, values)
        for names, values in [
            ("quantity_sold units_sold item_quantity OrderQty", [-1, 2, 3]),
            ("review_score user_score rating_value rate grade", [1, 4, 5]),
            ("review/score review_overall feedback", [1, 4, 5]),
            ("feedback interaction is_read engaged y thumbs", [0, 1, 1]),
            ("feedback interaction y thumbs", [-1, 1, 1]),
            ("was_returned return_flag", [1, 0, 0]),
            ("Is_Returned", ["Yes", "No", "No"]),
            ("clicked", ["no", "yes", "yes"]),
            ("vote thumb", ["down", "up", "up"]),
            ("opinion op", ["dislike", "like", "like"]),
            ("sentiment", ["negative", "neutral", "positive"]),
            ("type interaction_kind", ["order_refunded", "order_placed", "product_viewed"]),
        ]
        for name in names.split()
    ],
)
def test_other_names_for_a_column_with_negative_events(name, values, log):
    log = cycling(log, **{name: values})
    for negative in ("auto", siftrec.load(log).negative):
        rows = siftrec.load(log, negative=negative).everything().negatives()
        assert sorted(rows.times) == log.time[::3].tolist()


@pytest.mark.parametrize(
    ("columns", "negative"),
    [
        ({"dwell": [3, 20], "purchased": [0, 0, 1]}, ""),
        ({"dwell": [3, 20], "liked": [False, True, True]}, ""),
        ({"clicked": [0, 1, 1], "liked": [0, 0, 1]}, "clicked <= 0"),
        ({"dwell": [3, 20], "thumbs": [-1, 0, 1]}, "thumbs <= -1"),
        ({"user_rating": [1, 4, 5], "rate": [80, 90], "y": [0, 1]}, "user_rating <= 1"),
        ({"vote": [-1, 1, 1, 1, 1, 1, 0, 0, 0, 0]}, "vote <= -1"),
        ({"stock_quantity": [-1, 2, 3]}, ""),
    ],
)
def test_a_column_beside_another_signal(columns, negative, log):
    assert siftrec.load(cycling(log, **columns)).negative == negative


@pytest.mark.parametrize(("name", "other"), [("action", "event_type"), ("event_type", "action")])
def test_the_signal_that_is_asked_for_is_the_type(name, other, log):
    log = cycling(log, **{name: ["dislike", "like", "like"], other: ["web", "app"]})
    split = siftrec.load(log, signal_col=name)
    assert split.negative == f"{name} in (dislike)"
    assert f"Unused columns: '{other}'." in split.notes


def test_a_rejecting_word_can_name_a_page_or_a_part():
    harmless = "report_viewed return_policy_view block_click free_return_purchase skip_intro"
    negative = ["report_item", "return_purchase", "dislike_click", "track_skipped", "block_user"]
    assert negative_values("event", harmless.split() + negative) == negative


@pytest.mark.parametrize("day", [2, 29])
def test_a_guests_return_undoes_a_guests_purchase(day, log):
    bought = pd.DataFrame({"user": "guest", "item": ["dud"] * 9 + ["hot"] * 5, "time": log.time[1]})
    returned = bought[:10].assign(time=log.time[day], qty=-1)
    log = pd.concat([log.assign(qty=1), bought.assign(qty=1), returned])
    split = siftrec.load(log, negative="auto", split_at="2024-01-20,2024-01-25")

    def visited(rows):
        return split.item_ids[rows.anonymous.items].tolist()

    assert visited(split.everything()) == ["hot"] * 4
    assert len(visited(split.train)) == (4 if day == 2 else 14)
