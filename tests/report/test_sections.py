import numpy as np
import pytest

from siftrec.report.sections import DETAILS
from siftrec.report.sections.breakdowns import activity, noise
from siftrec.report.sections.epochs import curves
from siftrec.report.sections.provenance import missing
from siftrec.report.sections.scores import scores
from siftrec.report.sections.stability import order
from siftrec.report.sections.verdict import verdict


def said(section):
    return " ".join(getattr(sentence, "text", sentence) for sentence in section.sentences)


def test_the_verdict_states_what_was_planted(invent):
    section = verdict(invent(methods=["erm", "tce", "rce", "dcf"], users=2000))
    assert section.headline == "Best choice: gmf + tce"
    for text in (
        "tce helps gmf (+",
        "rce hurts gmf (−",
        "No evidence that dcf helps gmf",
        "Smallest detectable gain",
        "gmf + tce is better than the simple baseline ease",
    ):
        assert text in said(section)


def test_many_comparisons_share_sentences(invent):
    section = verdict(invent(models=["a", "b"], methods=["erm", "tce", "dcf"], users=2000))
    assert "Helps: tce on " in said(section)
    assert "No evidence of an effect in 2 of 4 pairs" in said(section)


def test_several_data_sets_get_one_headline(invent):
    study = invent(datasets=["a", "b"])
    assert verdict(study).headline == "Best choice on 2 of 2 data sets: gmf + tce"
    study = invent(datasets=["a", "b"])
    baseline = study.manifest.datasets[0].competitors[-1]
    study.outcomes[baseline.runs[0].file].choices["ndcg"]["validation"] = 1
    assert verdict(study).headline == "The best choice depends on the data set"


def test_the_choice_rests_on_validation_under_the_default_rule(invent):
    study = invent(rules=["loss", "ndcg"])
    baseline = study.manifest.datasets[0].competitors[-1]
    study.outcomes[baseline.runs[0].file].choices["ndcg"]["validation"] = 1
    assert verdict(study).headline == "Best choice: ease"
    assert study.views[0].chosen["score"] < study.views[0].means["score"].max()


@pytest.mark.parametrize(
    ("plan", "warning"),
    [
        ({"seeds": 1}, "seed noise is unmeasured"),
        ({"seeds": 2}, "intervals are very wide"),
        ({"baselines": []}, "No simple baseline was run"),
    ],
)
def test_the_verdict_warns_of_a_weak_study(invent, plan, warning):
    assert warning in said(verdict(invent(**plan)))
    assert warning not in said(verdict(invent()))


FLAGS = "--model gmf --method tce --epochs 8 --set tce.drop_rate=0.3 --out model.siftrec"
KEYWORDS = "model='gmf', method='tce', epochs=8, settings={'tce.drop_rate': 0.3}"


@pytest.mark.parametrize(
    ("origin", "command"),
    [
        (
            {"data": "my.csv", "clean": "a > 1", "split_seed": 2},
            f"siftrec fit my.csv --clean 'a > 1' --split-seed 2 {FLAGS}",
        ),
        ({}, f"siftrec fit DATA {FLAGS}"),
        ({"data": None}, f"siftrec.fit(data, {KEYWORDS}).save('model.siftrec')"),
        (
            {"data": "my.csv", "aspects": None},
            f"siftrec.fit('my.csv', aspects=aspects, {KEYWORDS}).save('model.siftrec')",
        ),
    ],
)
def test_the_fit_command_repeats_the_data_and_the_changed_options(invent, origin, command):
    study = invent()
    study.manifest.options["epochs"], study.manifest.datasets[0].origin = 8, origin
    best = study.manifest.datasets[0].competitors[1]
    best.options, best.changed = {"gmf.dim": 32, "tce.drop_rate": 0.3}, ["tce.drop_rate"]
    assert verdict(study).commands == [command]
    assert ("in place of DATA" in said(verdict(study))) == (not origin)


def test_the_rates_of_a_noise_sweep_are_not_called_data_sets(invent):
    study = invent(datasets=["a0", "a4"])
    assert "2 of 2 data sets" in verdict(study).headline
    study.manifest.datasets[1].source = "a0"
    assert "2 of 2 noise rates" in verdict(study).headline


def test_failures_are_listed_even_where_nothing_finished(invent):
    study = invent(datasets=["good", "bad"])
    for competitor in study.manifest.datasets[1].competitors:
        for run in competitor.runs:
            run.failure = "Out of memory."
    assert "No run finished on bad." in said(verdict(study))
    assert "bad: gmf + tce failed (seeds 0, 1 and 2). Out of memory." in said(missing(study))


def test_a_method_that_reads_labels_is_marked(invent):
    table = scores(invent(methods=["erm", "clean-only"])).tables[0]
    assert [row[1].text for row in table.rows] == ["erm", "clean-only†", "–"]
    assert "† Uses labels" in table.note


def test_activity_groups_add_up_to_the_score(invent):
    study = invent()
    table = activity(study).tables[0]
    groups = [column.key for column in table.columns[2:]]
    sizes = [int(word) for word in table.note.replace(",", "").split()[5:] if word.isdigit()]
    assert (groups[0], sizes[0], sum(sizes)) == ("0 (cold)", 60, 600)
    overall = np.average(table.frame[groups], axis=1, weights=sizes)
    assert overall == pytest.approx(study.views[0].means["score"])


def test_long_curves_are_thinned_but_keep_each_rules_epoch(invent):
    study = invent(methods=["erm"], epochs=300, seeds=1)
    rows = curves(study).charts[0].drawing.data
    chosen = set(study.results.query("model == 'gmf'")["epoch"])
    assert len(rows) < 60
    assert set(rows.dropna(subset="rule")["epoch"]) == chosen
    assert chosen | {1, 300} <= set(rows[rows["rule"].isna()]["epoch"])


def test_order_is_compared_across_data_sets(invent):
    section = order(invent(datasets=["a", "b"], methods=["erm", "tce", "rce"]))
    assert "mostly keep their order" in said(section)
    assert list(section.tables[0].frame["training"]) == ["tce", "erm", "rce"]


def test_noise_detection_is_shown_beside_rarity(invent):
    assert "An item's rarity alone gives 0.600" in said(noise(invent()))


def test_sections_with_nothing_to_show_are_left_out(invent):
    study = invent(models=[], users=1)
    study.targets["shop"]["clean"] = True
    titles = [section.title for build in DETAILS if (section := build(study))]
    assert titles == ["The data", "Scores", "Coverage and popularity", "Time and memory"]


def test_scores_of_zero_give_no_undefined_number(invent):
    study = invent(models=["a", "b"])
    for outcome in study.outcomes.values():
        for ranks in outcome.ranks.values():
            ranks[:] = 0
    sentences = [said(section) for build in [verdict, *DETAILS] if (section := build(study))]
    assert "nan" not in " ".join(sentences)
