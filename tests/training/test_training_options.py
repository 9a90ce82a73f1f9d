import pytest

from siftrec.common.errors import SiftrecError
from siftrec.models.options import TrainingOptions


@pytest.mark.parametrize(
    "given", ["gmf.dim=64", ["gmf.dim = 64"], {"gmf.dim": "64"}, {"gmf": {"dim": "64"}}]
)
def test_the_spellings_of_a_setting(given):
    assert TrainingOptions.parse({"settings": given}).settings == {"gmf.dim": "64"}


@pytest.mark.parametrize("given", [None, 64])
def test_settings_of_another_type_get_an_example(given):
    with pytest.raises(SiftrecError, match=f"settings cannot be {given}: Settings look like"):
        TrainingOptions.parse({"settings": given})
