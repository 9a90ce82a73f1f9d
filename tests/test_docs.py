import re
import runpy
from pathlib import Path

import pytest

import siftrec
from siftrec.learned.training.rules import RULES
from siftrec.models.registry import METHODS, MODELS

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def test_the_classes_in_extending_run_and_can_be_explained():
    page, names = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    runs = set(names["study"].results[["model", "method", "rule"]].itertuples(index=False))
    assert ("matching", "cf-hard", "median") in runs
    model = siftrec.fit(names["reviews"], model=names["Matching"], epochs=3)
    best = model.recommend("u1", k=1)["item"].item()
    assert "It would lose its place" in str(model.explain("u1", best))


def test_the_reference_is_up_to_date():
    script = runpy.run_path(str(ROOT / "docs" / "write_reference.py"))
    is_fresh = script["PAGE"].read_text(encoding="utf-8") == script["reference"]()
    assert is_fresh, "docs/reference.md is stale. Run: python docs/write_reference.py"


def test_the_architecture_names_files_that_exist():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    named = re.findall(r"`([\w/]+\.py)`", page)
    assert named
    assert [file for file in named if not any((ROOT / "src").rglob(file))] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_documented_entry_point_groups_are_those_that_are_read():
    page = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
    for registry in (MODELS, METHODS, RULES):
        assert f"`siftrec.{registry.kind}s`" in page
    assert f'[project.entry-points."siftrec.{METHODS.kind}s"]' in page
