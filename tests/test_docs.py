"""The docs' sweep files are real ones, and their links lead somewhere."""

import re
from pathlib import Path

import pytest

from tests.sweep.test_sweep_files import trials_of

ROOT = Path(__file__).parents[1]
PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
SWEEP_FILES = [
    "".join(found)
    for text in PAGES.values()
    for found in re.findall(r"```yaml\n(.*?)```|--data-binary '(.*?)'", text, re.S)
]


@pytest.mark.parametrize("text", SWEEP_FILES, ids=range(len(SWEEP_FILES)))
def test_a_sweep_file_in_the_docs_gives_trials(text):
    assert len(trials_of(text)) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), file
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in PAGES[target].lower(), anchor
