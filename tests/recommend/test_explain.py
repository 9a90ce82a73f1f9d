import json
import re
from functools import cache

import numpy as np
import pytest
import torch

import siftrec
from siftrec.common.component import Spec
from siftrec.common.errors import SiftrecError
from siftrec.data.mentions import Mention, cells
from siftrec.data.options import SimulationOptions
from siftrec.data.simulated_reviews import ASPECTS, planted_aspects
from siftrec.learned.aspects import Attends, Entries
from siftrec.learned.explain import search
from siftrec.learned.explain.asking import explain
from siftrec.learned.explain.evidence import ReviewEvidence
from siftrec.learned.explain.quality import Counts, explanation_quality
from siftrec.scoring.ids import IdMap
from siftrec.scoring.saved import Saved
from siftrec.serving.model_file import open_model

from helpers import ranker_of, rows_of

SIMULATED = {"users": 150, "items": 60, "interactions": 2000, "reviews": True}
ONCE = 1 + 4 * np.tanh(0.5)
PRAISED, BLAMED = 1 + 4 / (1 + np.exp(-1)), 1 + 4 / (1 + np.exp(1))
GAP, PAST = PRAISED - BLAMED, 1 + search.MIN_MARGIN


class Linear(Attends):
    """score = a · b + the item's bias."""

    def __init__(self, config, train):
        super().__init__(config, train)
        self.bias = torch.nn.Parameter(torch.zeros(train.n_items))

    def score_with(self, users, attention, items, quality):
        b = quality.dense().view(-1, *attention.shape)
        return self.meet(attention.dense(), b).sum(2) + self.bias[items].view(-1, len(users))

    def meet(self, a, b):
        return a * b

    def forward(self, users, items):
        return self.score_with(users, self.attention(users), items, self.quality(items))[0]


class Curved(Linear):
    def meet(self, a, b):
        return a.expm1() * b


def hand_built(reviews, bias=(), cls=Linear, cares="lid strap", text="", **options):
    """Ann has only `own`. Bob has reviewed it and every other item, as in `"+lid -strap"`."""
    said = [[f"+{aspect}" for aspect in cares.split()], [], *map(str.split, reviews.values())]
    mentions = cells(tuple(Mention(m[1:], "", float(m[0] + "1")) for m in one) for one in said)
    size = len(reviews) + 1
    rows = rows_of([[0], range(size)], size, mentions=mentions, texts=cells([text] * len(said)))
    model = Spec.of(cls, **options).build(rows).eval()
    model.bias.data[1 : 1 + len(bias)] = torch.tensor(bias)
    ids = {"users": IdMap(["ann", "bob"]), "items": IdMap(["own", *reviews])}
    return Saved.of(
        ranker_of(model), rows.take([]), False, card=None, suspicion=None, reading="", **ids
    )


def steps(answer):
    return {reason.aspect: reason.after - reason.before for reason in answer.reasons}


def near(expected):
    return pytest.approx(expected, rel=2e-3)


def test_single_aspects_come_smallest_first_with_the_closed_form():
    saved = hand_built({"a": "+lid +strap", "b": "-lid +strap +price"})
    answer, lead = explain(saved, "ann", "a", "b"), ONCE * GAP
    assert answer.leader.score - answer.rival.score == near(lead)
    # Caring nothing for the lid would only tie, and the straps are alike.
    assert steps(answer) == near({"price": PAST * lead / PRAISED})
    saved.ranker.scorer.model.bias.data[2] = lead - 1
    answer = explain(saved, "ann", "a", "b")
    assert list(steps(answer)) == ["price", "lid"]
    assert steps(answer) == near({"price": PAST / PRAISED, "lid": -PAST / GAP})
    assert not answer.together
    assert "cared less about lid: attention 2.3 instead of 2.8" in str(answer)
    assert answer.table["rival_blame"].tolist() == [0, 1]


def test_the_change_is_the_smallest_on_a_curve_too():
    saved = hand_built({"a": "+lid", "b": "+lid +price"}, bias=[15], cls=Curved)
    expected = np.log1p(PAST * 15 / PRAISED)
    assert steps(explain(saved, "ann", "a", "b")) == near({"price": expected})


def test_a_preference_for_the_other_item_is_said_and_explained():
    saved = hand_built({"a": "+lid", "b": "-lid +price"})
    right, wrong = explain(saved, "ann", "a", "b"), explain(saved, "ann", "b", "a")
    assert wrong.reasons == right.reasons != ()
    assert "other way round" in str(wrong)
    assert "other way round" not in str(right)


def test_a_few_aspects_change_together_where_none_suffices_alone():
    answer = explain(hand_built({"a": "", "b": "+price +case"}, bias=[30]), "ann", "a", "b")
    assert answer.together
    assert steps(answer) == near(dict.fromkeys(["price", "case"], PAST * 15 / PRAISED))


@pytest.mark.parametrize("cells_at_once", [1, 2**20])
def test_at_most_five_are_shown(monkeypatch, cells_at_once):
    monkeypatch.setattr(search, "CELLS_AT_ONCE", cells_at_once)
    saved = hand_built({"a": "", "b": "-p -q +r +s +t +u +v"}, bias=[2])
    assert set(steps(explain(saved, "ann", "a", "b"))) == set("rstuv")


def test_a_tie_is_broken_by_a_tiny_change():
    answer = explain(hand_built({"a": "+lid", "b": "+lid +price"}), "ann", "a", "b")
    assert "ties with" in str(answer)
    assert 0 < steps(answer)["price"] < 0.01


def test_an_item_is_weakened_only_where_the_user_looks():
    saved = hand_built({"a": "+lid +price", "b": "+strap", "c": "-lid"}, bias=[1])
    answer = explain(saved, "ann", "a", k=2)
    assert (answer.leader.rank, answer.rival.id, answer.changes) == (1, "c", "quality")
    assert steps(answer) == near({"lid": -PAST * (GAP + 1 / ONCE)})
    assert steps(explain(saved, "ann", "a", k=1)) == near({"lid": -PAST / ONCE})


def test_imputed_attention_is_no_mention():
    saved = hand_built({"a": "+lid +price", "b": "-lid -price"}, cares="lid", impute=True)
    assert "the 1 aspect that it shares" in explain(saved, "ann", "a", k=1).why_none


def test_an_item_outside_the_list_is_compared_with_the_last_in_it():
    saved = hand_built({"a": "+lid +strap", "b": "+lid", "c": "-lid +price"})
    answer = explain(saved, "ann", "c", k=2)
    assert "not recommended to user 'ann': it is number 3 of 3" in str(answer)
    assert answer.reasons == explain(saved, "ann", "b", "c").reasons != ()


@pytest.mark.parametrize(
    ("review", "bias", "k", "why"),
    [
        ("+p", 100, 1, "closes only 10% of the lead"),
        ("+price", 1, 1, "share no aspect"),
        ("+p +q +r +s +t +u +v", -5, 1, "the 5 most telling are not enough"),
        ("+p", 1, 2, "No other item is left"),
    ],
)
def test_where_none_is_found_it_says_why(review, bias, k, why):
    saved = hand_built({"a": review, "b": ""}, bias=[bias], cares="p q r s t u v")
    answer = explain(saved, "ann", "a", k=k)
    assert answer.reasons == ()
    assert answer.table.empty
    assert "rival_quote" in answer.table
    assert re.search(f"No explanation was found.*{why}", str(answer))


@pytest.mark.parametrize(
    ("asked", "options", "message"),
    [
        (("eve", "a"), {}, "knows no user 'eve'"),
        (("ann", "z"), {}, "knows no item 'z'"),
        (("ann", "a", "z"), {}, "knows no item 'z'"),
        (("ann", "own"), {}, "already has item 'own'"),
        (("ann", "a", "own"), {}, "already has item 'own'"),
        (("ann", "a", "a"), {}, "with itself"),
        (("ann", ["a", "b"]), {}, "Give one item"),
        (("ann", "a"), {"k": 0}, "k cannot be 0"),
    ],
)
def test_a_bad_question_is_refused(asked, options, message):
    with pytest.raises(SiftrecError, match=message):
        explain(hand_built({"a": "+lid", "b": ""}), *asked, **options)


@pytest.mark.parametrize(
    ("reviews", "bias", "expected"),
    [
        # Without lids, b wins. With lids alone, a stays.
        ({"a": "+lid", "b": "-strap"}, [0, 0], Counts(1, 1, 1)),
        # a wins on its bias both without lids and with them alone.
        ({"a": "+lid", "b": "+lid"}, [1, 0], Counts(1, 0, 1)),
        # It takes both aspects to outweigh the bias of b.
        ({"a": "+lid +strap", "b": ""}, [0, 20], Counts(1, 1, 0)),
        ({"a": "+lid", "b": ""}, [1, 0], Counts(0, 0, 0)),
    ],
)
def test_quality_counts_what_happens_without_and_with_only_the_aspects(reviews, bias, expected):
    quality = explanation_quality(hand_built(reviews, bias), k=1)
    assert (quality.users, quality.recommendations) == (1, 1)
    assert quality.explanations == quality.random == expected
    shares = json.loads(json.dumps(quality.to_dict(), allow_nan=False))["explanations"]
    both = expected.necessary * expected.sufficient
    assert shares["fidelity"] == expected.valid
    assert shares["harmonic_mean"] == (both if expected.valid else None)


def evidence(*reviews, takes_side=True):
    texts, said = zip(*reviews, strict=True)
    mentions = cells(tuple(Mention("battery", *m) for m in one) for one in said)
    rows = rows_of([[0]] * len(texts), 1, texts=cells(texts), mentions=mentions)
    return ReviewEvidence.of(rows, "battery", takes_side)


def test_the_quote_is_about_the_aspect_and_on_the_side_of_most_mentions():
    mixed = "Good strap. The battery is bad.<br>Spare batteries are good &amp; cheap.Bye"
    mixed = mixed, [("bad", -1), ("good", 1)]
    praise, blame = ("I like the battery", [("", 1)]), ("No battery", [("", -1)])
    assert evidence(mixed, praise) == ReviewEvidence(3, 2, 1, "Spare batteries are good & cheap.")
    assert evidence(mixed, blame) == ReviewEvidence(3, 1, 2, "The battery is bad.")
    assert evidence(praise).quote == "I like the battery"


def test_no_quote_is_better_than_a_doubtful_one():
    both = "The battery was good. Now the battery is not good.", [("good", 1), ("good", -1)]
    vague = "The battery can't be beat", [("", -1)]
    assert evidence(both, vague) == ReviewEvidence(3, 1, 2, None)
    assert evidence(both, vague, takes_side=False).quote == "Now the battery is not good."


def test_users_text_stays_text():
    text = "The lid\x1b[2J is \u202e[bold]<script>x</script> 1 < 2 &#27;&lt;img src=x&gt;\x07"
    answer = explain(hand_built({"<b>\x1b": "+lid", "b": "-lid"}, text=text), "ann", "<b>\x1b", k=1)
    assert '"The lid [2J is [bold] x 1 < 2"' in str(answer)
    assert str(answer).replace("\n", "").isprintable()
    assert set(re.findall(r"</?(\w*)", answer._repr_html_())) == {"div"}
    assert "&lt;b&gt;" in answer._repr_html_()


@pytest.fixture(scope="module")
def reviewed():
    split = siftrec.load(siftrec.simulate(**SIMULATED), signal_col="rating")

    @cache
    def reviewed(name="cf2-at", **options):
        options = {"ids": False, "aspect_l2": 0, "dropout": 0.2, "learning_rate": 0.01} | options
        return siftrec.fit(split, model=name, epochs=20, settings={name: options})

    return reviewed


def questions(model, n_users):
    for user, rows in model.recommend(model.users.ids[:n_users], k=8).groupby("user"):
        items = rows["item"].tolist()
        yield from [(user, items[1]), (user, items[0], items[3]), (user, items[7])]


def rescored(saved, answer, reasons):
    """The lead, from what the explanation states and nothing else."""
    model = saved.ranker.scorer.model
    user = torch.from_numpy(saved.users.numbers([answer.user]))
    items = torch.from_numpy(saved.items.numbers([answer.leader.id, answer.rival.id]))
    rows = {"attention": model.attention(user).dense(), "quality": model.quality(items).dense()}
    present = {name: row > 0 for name, row in rows.items()}
    for reason in reasons:
        cell = 0, model.aspects.names.index(reason.aspect)
        assert rows[answer.changes][cell] == reason.before
        assert -1e-6 <= reason.after <= 5 + 1e-6
        rows[answer.changes][cell], present[answer.changes][cell] = reason.after, True
    a, b = (Entries.of(rows[name], present[name]) for name in rows)
    with torch.no_grad():
        first, second = model.score_with(user, a, items, b)
    return float(first - second)


@pytest.mark.parametrize(
    ("name", "options"), [("cf2-at", {}), ("cf2-p", {"ids": True}), ("cf2-h", {"impute": True})]
)
def test_every_explanation_holds_when_scored_again_and_after_saving(
    reviewed, tmp_path, name, options
):
    model, kinds = reviewed(name, **options), set()
    model.save(tmp_path / "m")
    loaded = open_model(tmp_path / "m")
    for asked in questions(model, 3):
        answer = explain(model._saved, *asked)
        assert explain(loaded, *asked) == answer
        assert rescored(loaded, answer, []) > 0
        assert bool(answer.reasons) != bool(answer.why_none)
        for reasons in [answer.reasons] if answer.together else zip(answer.reasons):
            assert rescored(loaded, answer, reasons) < 0
            assert rescored(loaded, answer, reasons) == pytest.approx(
                reasons[0].lead_after, abs=1e-5
            )
            kinds.add(answer.changes)
    assert kinds == {"attention", "quality"}


def test_planted_aspects_are_named_more_often_than_chance(reviewed):
    model = reviewed()
    lists = model.items.numbers(model.recommend(k=6)["item"]).reshape(-1, 6)
    reversals = search.QualitySearch.of(
        model._saved.ranker.scorer.model, range(len(lists)), lists[:, 0], lists[:, 5]
    )
    named, could_be = (reversals.find_simplest().changes != 0).numpy(), reversals.movable().numpy()
    attention, _ = planted_aspects(SimulationOptions(**SIMULATED))
    users = [int(user[1:]) for user in model.users.ids]
    cared = (
        attention[users][
            :, [list(ASPECTS).index(n) for n in model._saved.ranker.scorer.model.aspects.names]
        ]
        > 0
    )
    # Chance is a draw from the aspects that the user and the item's reviewers both mention.
    chances = ((cared & could_be).sum(1) / could_be.sum(1).clip(1)).repeat(named.sum(1))
    assert cared[named].sum() > chances.sum() + 3 * np.sqrt((chances * (1 - chances)).sum())


def test_explanations_beat_random_aspects_and_follow_the_seed(reviewed):
    saved = reviewed()._saved
    quality = explanation_quality(saved, sample=20)
    assert quality == explanation_quality(saved, sample=20)
    assert quality != explanation_quality(saved, sample=20, seed=1)
    assert quality.recommendations == 100
    assert (quality.table["explanations"] > quality.table["random"]).all()
    assert f"{quality.random.necessary} of {quality.explanations.valid}" in str(quality)
    with pytest.raises(SiftrecError, match="smaller k"):
        explanation_quality(saved, k=60)


def test_ids_that_outweigh_the_aspects_are_named(reviewed, tmp_path):
    reviewed("cf2-p", ids=True).save(tmp_path / "m")
    saved = open_model(tmp_path / "m")
    saved.ranker.scorer.model.users.weight.data *= 1e4
    model = siftrec.Recommender(saved)
    user, item = model.recommend(model.users.ids[0], k=1)[["user", "item"]].iloc[0]
    for answer in explain(saved, user, item), explanation_quality(saved, sample=5):
        assert "--set cf2-p.ids=false" in str(answer)


def test_the_command_prints_sentences_or_json(reviewed, run):
    (model := reviewed()).save("m")
    user, item, versus = list(questions(model, 1))[1]
    asked = "explain", "m", "--user", user, "--item", item
    assert run(*asked, "-k", 3).out == f"{explain(model._saved, user, item, k=3)}\n"
    found = json.loads(run(*asked, "--versus", versus, "--json").out)
    expected = explain(model._saved, user, item, versus)
    assert [r["after"] for r in found["reasons"]] == [r.after for r in expected.reasons] != []
    assert json.loads(run("explain", "m", "--sample", 3, "--json").out)["recommendations"] == 15


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "ease cannot be explained.*cf2-at"),
        ("--user u1", "both --user and --item"),
        ("--versus i1", "both --user and --item"),
        ("--user u1 --item i1 --seed 1", "--seed is for measuring"),
    ],
)
def test_the_command_refuses_with_one_message(run, shop, flags, message):
    result = run("explain", shop, *flags.split())
    assert (result.code, result.out) == (2, "")
    assert re.search(message, result.err)
