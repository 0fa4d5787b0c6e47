"""The HTML and LaTeX reports: what they say, that a browser draws them, and that names stay text."""

import csv
import os
import re
import shlex
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from lemmalab.verify.cli.main import execute
from lemmalab.verify.report.mathml import mathml

NAME = "=é<b>&$\\input{x}_%"
TITLE = "<script>document.title = 'run'</script> \\end{document} $x$ \x1b[31m"
LEADER = f"""
model = "quadratic-stackelberg"
title = "{TITLE.encode("unicode_escape").decode().replace("x1b", "u001b")}"
[[player]]
name = "leader"
H = [[2, 1], [1, 0]]
h = [-1, 0]
[[player]]
name = '{NAME}'
H = [[0, 1], [1, 2]]
h = [0, -1]
[candidate]
action = 0.25
[[claim]]
id = '{NAME}'
claim = '''cost["{NAME}"] <= leader_cost / 4'''
"""


@pytest.mark.parametrize(
    ("formula", "shown"),
    [(r"\operatorname*{arg\,min}_{x}", ["arg\u00a0min", "x"]), (r"\operatorname{policy\_matrix}", ["policy_matrix"])],
)
def test_the_name_of_an_operator_is_one_word_in_mathml(formula, shown):
    assert list(ElementTree.fromstring(mathml(formula, {})).itertext()) == shown


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a paper")
    (folder / "l'étude 1.toml").write_text(LEADER, encoding="utf-8")
    claims = (
        "mfg.lemma1-norm-step",
        "mfg.thm2",
        "claim",
        NAME,
        "stackelberg.candidate-optimal",
        "sit.online-bandit-regret",
    )
    cases = ("chain3", "gain-error", "alternating-types", folder / "l'étude 1.toml")
    options = [word for claim in claims for word in ("--claim", claim)]
    assert execute(["check", *map(str, cases), *options, "--seed", "7", "-j", "1", "--out", str(folder / "out")]) == 1
    return folder / "out"


@pytest.fixture(scope="module")
def browser(out):
    binary, driver = shutil.which("chromium") or shutil.which("google-chrome"), shutil.which("chromedriver")
    if not (binary and driver):
        pytest.skip("needs Chromium and chromedriver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = binary
    quiet = (
        "headless",
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-background-networking",
        "disable-component-update",
        "disable-sync",
    )
    for flag in (*quiet, "window-size=1100,900", *["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        opened.get((out / "report.html").as_uri())
        yield opened


def test_the_page_in_a_browser(browser, out, cli, monkeypatch):
    def run(script):
        return browser.execute_script(f"return {script}")

    text = run("document.body.innerText")
    assert text.index("Summary") < text.index("Seed 7. lemmalab") < text.index("Hypotheses")
    assert "mfg.thm3 has a gap in its proof here" in text
    assert "action = [1/2]" in text
    # Nothing is fetched or run, and nothing sticks out.
    assert run("[performance.getEntriesByType('resource').length, document.scripts.length]") == [0, 0]
    assert run("document.documentElement.scrollWidth <= innerWidth")
    assert (browser.title, TITLE[:50] in text, run("document.querySelectorAll('b').length")) == (
        "lemmalab report",
        True,
        0,
    )
    # A fraction is drawn with its top above its bottom, and no command of LaTeX is left.
    top, bottom = run("[...document.querySelector('mfrac').children].map(each => each.getBoundingClientRect().top)")
    assert top < bottom
    formulas = run("[...document.querySelectorAll('math')].map(each => each.textContent).join(' ')")
    assert (NAME in formulas, "\\" in formulas.replace(NAME, "")) == (True, False)
    assert run("document.querySelectorAll('svg circle').length") > 5
    assert run("[...document.links].every(link => document.querySelector(link.hash))")
    monkeypatch.chdir(out)
    commands = [
        shlex.split(each) for each in run("[...document.querySelectorAll('p > code')].map(each => each.textContent)")
    ]
    assert {words[1] for words in commands} == {"recheck", "check"}
    assert [cli(*words[1:]).code for words in commands] == [0] * len(commands)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(out):
    for _ in range(2):
        log = subprocess.run(
            ["pdflatex", "-halt-on-error", "report.tex"], cwd=out, capture_output=True, check=True
        ).stdout
    assert b"Overfull" not in log
    assert b"undefined" not in log
    assert "\\input" not in (out / "report.tex").read_text()


def texts_in_formulas(cli, folder, case):
    (folder / "case.toml").write_text(case, encoding="utf-8")
    cli("check", folder / "case.toml", "--claim", "claim", "--budget", 500, "--out", folder)
    formulas = re.findall("<math>.*?</math>", (folder / "report.html").read_text(encoding="utf-8"))
    nodes = (node for formula in formulas for node in ElementTree.fromstring(formula).iter("mtext"))
    return {node.text.replace("\u00a0", " ") for node in nodes}


@pytest.mark.parametrize("name", ["Başar — a--b [中] ≤ α", "a_very_long_name_that_may_break", "“no” #0 ( #1 ) &lt; :="])
def test_a_players_name_in_a_formula_is_as_typed(cli, tmp_path, name):
    case = LEADER.replace(f"id = '{NAME}'", "id = 'claim'").replace(NAME, name)
    assert texts_in_formulas(cli, tmp_path, case) == {name}


def test_a_variables_name_in_a_formula_is_as_typed(cli, tmp_path):
    lines = 'vars = ["été, 中: positive"]\nlet = ["f_of_x(p_q_r) = p_q_r^2"]\nclaim = "f_of_x(été) < 中"'
    assert texts_in_formulas(cli, tmp_path, f'model = "statement"\n{lines}') == {"été", "中", "f_of_x", "p_q_r"}


def test_a_sweep_as_csv(cli, out, tmp_path):
    case = out.parent / "l'étude 1.toml"
    assert cli("sweep", case, "--vary", "player.leader.c=0,1", "--out", tmp_path).code == 0
    with next(tmp_path.glob("*.csv")).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["claim"], row["verdict"]) for row in rows] == [(f"'{NAME}", "certified")] * 2
    assert [(float(row["observed"]), float(row["bound"])) for row in rows] == [(-1 / 16, -1 / 32), (-1 / 16, 7 / 32)]


def test_several_cases_open_with_a_summary(cli):
    lines = cli("check", "prosecutor", "one-row-tie").out.splitlines()
    assert lines[0].startswith("9 verdicts on 2 cases. As expected")
    assert max(map(len, lines)) <= 80


def test_a_game_that_lacks_a_property_is_not_held_against_the_source(cli, tmp_path):
    cli("check", "distancing-eight", "--claim", "mpg.is-potential", "--out", tmp_path)
    summary = (tmp_path / "report.html").read_text(encoding="utf-8").split("<details")[0]
    assert "a property" in summary
    assert "as printed" not in summary
