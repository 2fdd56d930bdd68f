import re
import runpy

import pytest

from mfhodg import ActionClassifier
from mfhodg._recipes import Recipe
from mfhodg._settings import flatten
from tests.commands import BLOCK, CHECKOUT, run_examples

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]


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
    assert listed[:-3] == list(flatten(Recipe()))


def test_the_live_example_follows_a_file(examples, untrimmed, tmp_path, capsys):
    clips, labels = [e.clip.rgb for e in examples], [e.label for e in examples]
    ActionClassifier(n_jobs=1).fit(clips, labels).save(tmp_path / "model.npz")
    runpy.run_path(CHECKOUT / "examples/follow.py")["follow"](
        tmp_path / "model.npz", str(untrimmed[0])
    )
    said = re.findall(r"frame \d+: (\w+)", capsys.readouterr().out)
    assert said[0] == said[-1] == "background" and said.index("chop") < len(said) - 2
    assert said[-2] == "wipe"
