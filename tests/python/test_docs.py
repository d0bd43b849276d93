"""Runs each whole C program in the docs, and each page's Python blocks as one script."""

import re

import pytest

from bench import ROOT, c_program

PAGES = {page.name: page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "source", [pytest.param(block, id=page) for page in PAGES for block in blocks(page, "c") if "main(" in block]
)
def test_c_programs_print_what_they_say(source):
    assert c_program.output_of(source).splitlines() == re.findall(r"// Prints (.*)", source)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_python_blocks_keep_their_assertions(page):
    names = {}
    for block in blocks(page, "python"):
        if "import pyopencl" in block:
            pytest.importorskip("pyopencl")
        exec(block, names)


def test_links_lead_to_files():
    for name, text in PAGES.items():
        folder = ROOT if name == "README.md" else ROOT / "docs"
        links = re.findall(r"\]\((?!https?:)([\w./-]+)(?:#[\w-]*)?\)", text)
        assert [link for link in links if not (folder / link).exists()] == [], name
