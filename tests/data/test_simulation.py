import numpy as np
import pytest

from siftrec.common.errors import SiftrecError
from siftrec.data.loading import load
from siftrec.data.options import SimulationOptions
from siftrec.data.simulation import planted_factors, simulate


@pytest.fixture(scope="module")
def clicks():
    return simulate()


@pytest.mark.parametrize("noise", [0, 0.3, 1])
@pytest.mark.parametrize("interactions", [10, 600])
def test_the_size_and_the_noise_are_exact(noise, interactions):
    log = simulate(SimulationOptions(users=40, items=30, interactions=interactions, noise=noise))
    assert list(log.columns) == ["user", "item", "dwell", "time", "liked"]
    assert len(log) == len(log.drop_duplicates(["user", "item"])) == interactions
    assert (~log.liked).mean() == pytest.approx(noise)


def test_the_seed_fixes_the_log(clicks):
    assert simulate().equals(clicks)
    assert not simulate(SimulationOptions(seed=1)).equals(clicks)


def test_dwell_is_a_good_but_imperfect_sign(clicks):
    assert 0.85 < ((clicks.dwell >= 10) == clicks.liked).mean() < 0.95


def test_popular_noise_falls_on_popular_items():
    def correlation(kind):
        log = simulate(SimulationOptions(noise_kind=kind))
        return log.groupby(["item", "liked"]).size().unstack(fill_value=0).corr().iloc[0, 1]

    assert correlation("uniform") < 0.1 < 0.8 < correlation("popular")


def test_the_planted_tastes_beat_popularity(clicks):
    users, items = planted_factors(SimulationOptions())
    liked = np.zeros((len(users), len(items)), bool)
    true = clicks[clicks.liked]
    liked[true.user.str[1:].astype(int), true.item.str[1:].astype(int)] = True
    by_taste = np.take_along_axis(liked, np.argsort(-users @ items.T)[:, :20], axis=1)
    assert by_taste.mean() > 2 * np.sort(liked.mean(axis=0))[-20:].mean()


def test_the_log_loads_with_no_options(clicks, tmp_path):
    clicks.to_csv(tmp_path / "clicks.csv", index=False)
    split = load(tmp_path / "clicks.csv")
    assert split.fingerprint == load(clicks).fingerprint
    assert "signal from column 'dwell', time from column 'time'" in split.notes[0]


def test_more_clicks_than_there_is_room_for_are_refused():
    with pytest.raises(SiftrecError, match="leave room for 50 interactions"):
        SimulationOptions.parse({"users": 10, "items": 10})
