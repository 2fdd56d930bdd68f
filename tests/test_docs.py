import re

import pytest

from mfhodg._recipes import Recipe
from mfhodg._settings import flatten
from tests.commands import BLOCK, CHECKOUT, run_examples

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]


@pytest.mark.parametrize(
    "page", [p for p in PAGES[1:] if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_examples(page.read_text("utf-8")) > 0


def test_links_lead_somewhere_and_every_setting_is_listed():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
    listed = re.findall(r"^\| `(.*?)`", (CHECKOUT / "docs/settings.md").read_text(), re.MULTILINE)
    assert sorted(listed[:-3]) == sorted(flatten(Recipe()))
