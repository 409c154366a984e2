import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from subsim.sample import COMMUNITIES
from subsim.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]


def test_every_setting_is_documented():
    assert [
        n for n in Settings.model_fields if f"`{n}`" not in (ROOT / "docs/inputs.md").read_text()
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", (page.parent / target).read_text())
            assert anchor in [
                re.sub("['`]", "", heading.lower().replace(" ", "-")) for heading in headings
            ]


@pytest.mark.slow
def test_the_worked_studies_run(sample_output, tmp_path):
    (tmp_path / "subsim-home").symlink_to(
        sample_output.parent
    )  # as the page's first two lines make
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    shells, said = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}, ""
    for language, code in re.findall(
        r"(?s)```(\w+)\n(.*?)```", (ROOT / "docs/studies.md").read_text()
    ):
        done = subprocess.run(
            [*shells[language], code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        said += done.stdout + done.stderr
    about_cast_iron = re.findall(r"(?m)^r/(\w+)", said)[:3]
    assert len(set(about_cast_iron) & set(COMMUNITIES["food"].subreddits)) == 3
    assert '"cooking"' in (tmp_path / "candidates.csv").read_text(encoding="utf-8")
    assert "too thin for this axis" in said
    assert float(re.search(r"they correlate at (\S+)", said)[1]) > 0.5
    written = {path.name for path in tmp_path.glob("*.provenance.json")}
    assert len(written) == 5
