"""Published data sets load with their published counts."""

import pytest

from siftrec.data.audit import audit, summary
from siftrec.data.loading import load
from siftrec.data.options import DataOptions


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ml100k", {"train": 79_619, "valid": 9_901, "test": 3_594}),
        ("adressa", {"train": 419_491, "valid": 53_262, "test": 18_632, "users": 212_231}),
        ("modcloth", {"train": 79_914}),
        ("gowalla", {"interactions": 1_027_370, "users": 29_858, "items": 40_981}),
        ("ml-latest-small/ratings.csv", {"interactions": 100_836}),
        ("amazon-toys/rating.zip", {"interactions": 167_597}),
        ("amazon-digital-music/rating.zip", {"interactions": 64_706}),
        (
            "amazon-instruments/reviews_Musical_Instruments_5.json.gz",
            {"interactions": 10_261, "users": 1_429, "items": 900},
        ),
    ],
)
def test_counts(name, expected, real_data):
    figures = summary(load(real_data / name))
    assert {key: (figures | figures["rows"])[key] for key in expected} == expected


def test_repeated_reviews_are_merged(real_data):
    split = load(
        real_data / "amazon-magazines/Magazine_Subscriptions_5.json.gz",
        DataOptions(negative="none"),
    )
    assert (split.everything().counts.sum(), len(split.everything())) == (2_375, 2_302)


def test_a_folder_of_daily_invoices(real_data):
    split = load(real_data / "online-retail")
    assert (split.negative, split.strategy) == ("Quantity < 0", "global-time")
    assert "17850" in split.user_ids
    assert {finding.kind: finding.level for finding in audit(split)}["repeats"] == "warning"


def test_the_audit_of_ml100k(real_data):
    split = load(real_data / "ml100k", DataOptions(clean="rating >= 3"))
    assert audit(split)[0].message.startswith("1,707 of 3,594 test pairs (47.5%) are also in valid")
    assert summary(split)["noise_rate"]["train"] == pytest.approx(0.159, abs=0.0005)


def test_the_audit_of_adressa(real_data):
    split = load(real_data / "adressa", DataOptions(clean="signal >= 1"))
    counts = {finding.kind: finding.count for finding in audit(split, "published")}
    kinds = "test-in-valid", "test-in-train", "valid-in-train", "repeated-targets", "cold-users"
    assert [counts[kind] for kind in kinds] == [95, 191, 1_618, 604, 4_818]
