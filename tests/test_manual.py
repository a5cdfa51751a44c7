"""Every fenced block of the manual runs, in order, in a temporary folder for each page. Only the work is shrunk."""

import json
import re
import shlex
import shutil
import sys
import tomllib
from functools import partial
from pathlib import Path

import jax
import pytest
import typer
from chat_server import ChatServer
from markdown_it import MarkdownIt

import rewardsmith as rs
from rewardsmith.api.experiments import read_experiment
from rewardsmith.cli import app
from rewardsmith.data.preference_files import read_csv
from rewardsmith.llm import Caps, Message, Request, open_llm
from rewardsmith.preferences import proxy
from rewardsmith.training.command import Command
from rewardsmith.training.scores import read_scores

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MARKDOWN = MarkdownIt().enable("table")

# A line that starts like this is not run. `inspect` still checks its arguments.
NOT_RUN = {
    r"make ": "CI is `make test`, and the demo needs a 6 GB model",
    r"pip install |micromamba ": "changes the installed packages; benchmarks/installs.py tries ours",
    r"ray start |rewardsmith .* --ray ": "needs a cluster; tests/training/test_cluster.py starts its own",
    r"export OPENAI_BASE_URL=": "needs Ollama; the test sets the same variables for its own server",
    r"export VK_|rewardsmith train maniskill": "needs ManiSkill and a Vulkan driver",
    r"python benchmarks/": "a long measurement, which may need a GPU",
    r"rewardsmith reproduce \w": "a long experiment",
    r"rewardsmith train crafter/": "Craftax compiles for half a minute; tests/tasks/crafter trains on it",
    r"rewardsmith .* --trainer python examples/sb3_trainer": "tests/training/test_external.py runs this very trainer",
}
# For a reward that records no task.
TASKS = {"rewards.md": "spread", "tasks.md": ROOT / "examples/speaker_listener/task.toml"}

LEARNER = {"workers": 0, "envs": 2, "rollout_steps": 16, "epochs": 1, "minibatches": 1, "hidden": 8}
LEARNER |= {"curve_points": 2, "eval_episodes": 2, "final_episodes": 2, "episode_limit": 25}
BUDGET = {"seeds": 1, "steps": 64}
SEARCH = {"rounds": 1, "candidates": 1, "race_seeds": 1, "check_labels": 0}
SMALL = {
    "train": (BUDGET, LEARNER),
    "reproduce": (BUDGET, LEARNER),
    "design": (BUDGET, LEARNER | SEARCH),
    "estimate": (BUDGET, LEARNER),
    "collect": ({"episodes": 12, "steps": 300}, LEARNER | {"snapshots": 1}),
    "extract": ({}, {"workers": 0, "rounds": 1, "pairs": 10, "captions": 10, "fit_steps": 2, "scale": 1}),
    # The page would wait for a person. tests/labeling drives it in a browser.
    "label": ({"pairs": 30, "teacher": "simulated"}, {}),
}
# Work that no setting shrinks: animations, the random play behind prompts and audits, and the proxy's fit.
LESS = {
    "training.runner.Runner.animate": lambda runner, jobs: None,
    "search.sample.FEWEST_STEPS": 32,
    "search.sample.MOST_STEPS": 32,
    "search.sample.HOST_ENVS": 2,
    "preferences.proxy.RECIPE": proxy.RECIPE._replace(steps=4),
}


def shrunk(function, sizes, settings, /, *arguments, **options):
    """The commands and the Python snippets both come through here."""
    options |= sizes
    if options.get("csv") or options.get("write_csv"):
        options |= {"teacher": "person", "pairs": 40}
    if function.__name__ in ("design", "extract") and options.get("llm", "local") == "local":
        options["llm"] = "openai:MODEL"
    if settings:
        options["settings"] = (options.get("settings") or {}) | settings
    return function(*arguments, **options)


def scripted(body):
    prompt = body["messages"][0]["content"]
    if "response_format" in body:
        return json.dumps({"reasons": "Progress helps.", "shaping": {"team_progress": 2}})
    if prompt.startswith("List the keywords"):
        return "landmarks"
    if "Python" not in prompt:
        return "A"
    return "```python\ndef potential(obs):\n    wave = np.sin(obs).sum()\n    return wave, {'wave': wave}\n```"


@pytest.fixture(scope="module")
def _quick_compiling():
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", before)
    jax.clear_caches()


@pytest.fixture
def reader(_quick_compiling, command, monkeypatch, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("runs"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    for name, (sizes, settings) in SMALL.items():
        monkeypatch.setattr(rs, name, partial(shrunk, getattr(rs, name), sizes, settings))
    for name, value in LESS.items():
        monkeypatch.setattr(f"rewardsmith.{name}", value)
    with ChatServer(scripted) as server:
        server.serve_clients(monkeypatch)
        yield Reader(command, monkeypatch)
    for name in {path.stem for path in tmp_path.rglob("*.py")} & sys.modules.keys():
        if str(sys.modules[name].__file__).startswith(str(tmp_path)):
            del sys.modules[name]


class Reader:
    """Does what a page says, with one method for each language of block."""

    def __init__(self, command, monkeypatch):
        self.command, self.monkeypatch, self.task = command, monkeypatch, None

    def sh(self, text):
        for words in shell_lines(text):
            if any(re.match(start, " ".join(words)) for start in NOT_RUN):
                inspect(words)
            elif words[0] == "cd":
                self.monkeypatch.chdir(words[1])
                # Importers remember what "" stood for.
                self.monkeypatch.syspath_prepend(Path.cwd())
            else:
                assert words[0] == "rewardsmith", f"{words}: teach this test to run it, or list it in NOT_RUN"
                done = self.command(*words[1:])
                assert done.returncode == 0, f"{shlex.join(words)}\n{done.stderr}"

    def python(self, text):
        if re.search(r"\A(import .*\n+)*def (reward|potential)\(", text):
            self._reward("reward.py", text)
        else:
            exec(text, {})  # noqa: S102 (our own manual)

    def json(self, text):
        if "custom_id" not in json.loads(text):
            return self._reward("reward.json", text)
        request, line = Request((Message("user", "A or B?"),)), json.loads(text)
        Path("batch").mkdir()
        Path("batch/replies.jsonl").write_text(json.dumps(line | {"custom_id": request.key}))
        (reply,) = open_llm("batch:batch", Path("batch/store"), Caps()).write([request])
        assert json.dumps(reply.text) in text

    def toml(self, text):
        Path("snippet.toml").write_text(text)
        if "arms" in tomllib.loads(text):
            assert rs.reproduce("snippet.toml").tables
        else:
            assert rs.describe_task("snippet.toml")

    def csv(self, text):
        (path := Path("snippet.csv")).write_text(text)
        rows = read_scores(path)[0] if "score" in text else read_csv(path, clips=100)
        assert len(rows) == len(text.splitlines()) - 1

    def _reward(self, name, text):
        Path(name).write_text(text)
        rs.check(name, None if rs.load(name).task else self.task)


def shell_lines(text):
    return [words for line in text.replace("\\\n", " ").splitlines() if (words := shlex.split(line, comments=True))]


def inspect(words):
    """Check what can be checked of a line without running it."""
    if words[0] == "rewardsmith":
        given = typer.main.get_command(app).commands[words[1]].make_context(words[1], words[2:]).params
        if words[1] == "reproduce":
            assert set(given["tasks"] or ()) <= set(read_experiment(given["name"]).tasks)
        if given.get("trainer"):
            assert Command.parse(given["trainer"])
        for reward in set(given.get("rewards") or ()) - {"none"}:
            rs.load(reward)
    elif words[0] == "make":
        assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()
    elif words[0] == "python":
        source = (ROOT / words[1]).read_text()
        assert all(f'"{word}"' in source for word in words[2:] if word.startswith("--"))
    elif words[0] == "pip":
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        assert not re.fullmatch(r"rewardsmith(\[.*\])?", words[-1]), "it is not on PyPI"
        assert ".whl" not in words[-1] or f"-{project['version']}-" in words[-1]
        for extras in re.findall(r"\[(.*?)\]", words[-1]):
            assert set(extras.split(",")) <= project["optional-dependencies"].keys()


def blocks(page):
    return [token for token in MARKDOWN.parse(page.read_text(encoding="utf-8")) if token.type == "fence"]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_snippets_run(page, reader):
    reader.task = TASKS.get(page.name, "MountainCar-v0")
    for block in blocks(page):
        where = f"{page.name}, line {block.map[0] + 1}"
        assert block.info in ("sh", "python", "json", "toml", "csv"), f"{where}: no way to run {block.info!r}"
        try:
            getattr(reader, block.info)(block.content)
        except Exception as error:
            error.add_note(where)
            raise


def test_each_exception_is_still_needed():
    scripts = [block.content for page in PAGES for block in blocks(page) if block.info == "sh"]
    lines = [" ".join(words) for script in scripts for words in shell_lines(script)]
    assert not [start for start in NOT_RUN if not any(re.match(start, line) for line in lines)]


def anchors(page):
    tokens = MARKDOWN.parse(page.read_text(encoding="utf-8"))
    titles = [tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    inline = [child for token in MARKDOWN.parse(page.read_text(encoding="utf-8")) for child in token.children or ()]
    targets = [child.attrs.get("href") or child.attrs.get("src") for child in inline]
    return [target for target in targets if target and "://" not in target]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "benchmarks/replies/README.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in links(page):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links(PAGES[0])}
    assert not set(PAGES[1:]) - linked
