"""The manual's links lead somewhere, its commands and flags exist, and its reference is current."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from pitviper.cli import app
from scripts import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
BENCHMARKS = ROOT / "benchmarks/README.md"
#: Their comments show how to run them.
EXAMPLES = sorted((ROOT / "examples").glob("*.yaml"))
COMMAND = get_command(app)
FENCED = re.compile(r"(?ms)^ *```.*?^ *```")


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ +(.+)", FENCED.sub("", page.read_text()))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)", prose):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def command_lines(text):
    """What follows `pitviper` wherever it starts a command: in a line of code, a comment's example or a code span."""
    start = r"(?:^[ #]*|`|-- |&& |\| )(?:[A-Z_]+=(?:\$\(.*?\)|\S+) +)*"
    lines = re.findall(rf"(?m){start}pitviper +([^`\n]+)", text.replace("\\\n", " "))
    return [re.split(r" [#|&>]", line)[0] for line in lines]


def faults(line):
    command, words = COMMAND, shlex.split(line.replace("[", "").replace("]", ""))
    while hasattr(command, "commands") and words and words[0][0].islower():
        if (name := words.pop(0)) not in command.commands:
            return [name]
        command = command.get_command(None, name)
    return [flag for word in words if word.startswith("--") and (flag := word.split("=")[0]) not in flags(command)]


def flags(command):
    return {"--help"} | {name for flag in command.params for name in (*flag.opts, *flag.secondary_opts)}


@pytest.mark.parametrize("page", [*PAGES, BENCHMARKS], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


@pytest.mark.parametrize("page", PAGES + EXAMPLES, ids=lambda page: page.name)
def test_commands_and_their_flags_exist(page):
    assert {line: wrong for line in command_lines(page.read_text()) if (wrong := faults(line))} == {}


def test_the_readme_leads_to_every_page_and_some_page_to_every_picture():
    readme, everything = PAGES[0].read_text(), "".join(page.read_text() for page in PAGES)
    assert [page.name for page in PAGES[1:] if page.name not in readme] == []
    assert [file.name for file in (ROOT / "docs/images").iterdir() if f"images/{file.name}" not in everything] == []


def test_the_reference_is_current():
    stale = [path.name for path, text in reference.pages().items() if path.read_text(encoding="utf-8") != text]
    assert stale == [], "run `make reference`"


def test_the_pages_that_code_and_charts_name_exist():
    kinds = ("py", "yaml", "sh", "mk", "service", "proto", "html", "js", "txt")
    folders = ("src", "services", "deploy", "examples", "scripts", "protos", "benchmarks")
    files = [file for folder in folders for file in (ROOT / folder).rglob("*.*") if file.suffix[1:] in kinds]
    named = {(file.name, page) for file in files for page in re.findall(rb"\bdocs/[\w/-]+\.md", file.read_bytes())}
    assert named
    assert [(name, page) for name, page in named if not (ROOT / page.decode()).exists()] == []


def test_these_checks_find_faults(tmp_path):
    (page := tmp_path / "a.md").write_text(
        "# A `run`\n[a](#a-run) [b](#b) [c](c.md) [d](a.md#comment) `pitviper data count`\n"
        "```sh\n# comment\nA=$(b c) pitviper run [--seed N] \\\n  --colour red | sort --reverse\n```\n"
    )
    assert list(broken_links(page)) == ["#b", "c.md", "a.md#comment"]
    assert [faults(line) for line in command_lines(page.read_text())] == [["count"], ["--colour"]]
