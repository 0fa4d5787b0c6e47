"""Every example in the README and in docs/ runs, and prints what the page shows.

A TOML block whose first line is `# NAME.toml` is saved under that name. In a console block, `...` skips lines,
or the rest of one.
"""

import re
import runpy
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHORTENED = {"run": ["--runs", "1", "--rounds", "1"]}


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def shows(output, expected):
    lines = (
        re.escape(line.removesuffix(" ...")) + (" .*" if line.endswith(" ...") else "")
        for line in expected.splitlines()
    )
    pattern = "".join(r"(?:.*\n)*?" if line == re.escape("...") else line + r"\n" for line in lines)
    return re.fullmatch(pattern, output) is not None


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, text in blocks(page):
        if language == "toml" and (name := re.match(r"# (\S+\.toml)\n", text)):
            (tmp_path / name[1]).parent.mkdir(exist_ok=True)
            (tmp_path / name[1]).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(text, names)
            for test in [key for key in names if key.startswith("test_")]:
                names.pop(test)()
        elif language == "sh":
            for words in (
                shlex.split(line, comments=True) for line in text.splitlines() if line.startswith("lemmalab ")
            ):
                assert cli(*words[1:], *SHORTENED.get(words[1], [])).code == 0, words
        elif language == "console":
            for command, expected in re.findall(r"^\$ lemmalab (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                ran = cli(*shlex.split(command))
                assert shows(ran.out + ran.err, expected), f"lemmalab {command} printed\n{ran.out}{ran.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"))
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_catalogue_is_current():
    assert runpy.run_path(ROOT / "docs" / "catalogue.py")["page"]() == (ROOT / "docs" / "claims.md").read_text("utf-8")


def trusted_parts():
    """Each row of the table of trusted code: its files, and the lines that it states."""
    table = re.findall(r"(?m)^\| ([^|]+) \| (`.*`) \| ([\d,]+) \|", (ROOT / "docs" / "verdicts.md").read_text("utf-8"))
    for part, patterns, stated in table:
        places = [place for pattern in re.findall("`(.*?)`", patterns) for place in ROOT.glob(pattern)]
        files = [file for place in places for file in (place.rglob("*.py") if place.is_dir() else [place])]
        yield part, files, int(stated.replace(",", ""))


def test_the_trusted_code_is_as_small_as_the_manual_says():
    sizes = {}
    for part, files, stated in trusted_parts():
        sizes[part] = sum(len(file.read_text("utf-8").splitlines()) for file in files)
        assert sizes[part] == pytest.approx(stated, rel=0.05), part
    assert sizes["the checkers of identities, signs and derivations"] < 1000


def test_the_manual_lists_all_that_the_kernel_and_the_checkers_import():
    listed = {file for _, files, _ in trusted_parts() for file in files}
    for folder in ("verify/kernel", "theory/checkers", "theory/algebra", "theory/deduction"):
        for file in (ROOT / folder).rglob("*.py"):
            modules = re.findall(r"from lemmalab\.([\w.]+) import", file.read_text("utf-8"))
            imported = {ROOT / f"{module.replace('.', '/')}.py" for module in modules}
            assert {file, *filter(Path.exists, imported)} <= listed, file
