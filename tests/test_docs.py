import re
from pathlib import Path

import pytest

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
                heading.lower().replace(" ", "-").replace("'", "") for heading in headings
            ]
