"""Files at and past their limits, read in a child process whose memory and CPU time are capped."""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

MEMORY, CPU_SECONDS = 1500 * 2**20, 60
ENV = 'env = "a"\n'


def program(*lines):
    return (
        "def reward(obs):\n    x = obs.copy()\n" + "".join(f"    {line}\n" for line in lines) + "    return x.sum()\n"
    )


def signals(count, value):
    return ENV + "[signals]\ns0 = 'obs'\n" + "".join(f"s{i + 1} = '{value.format(i=i)}'\n" for i in range(count))


# A file's name, its content or its size, and part of the refusal. None says that it is read.
CASES = {
    "large patch": ("p.json", 1_000_001, "limit of 1,000,000 bytes"),
    "wide patch": ("p.json", json.dumps({"shaping": {f"e{i}": 1 for i in range(70_000)}}), None),
    "nested patch": ("p.json", '{"shaping": ' + "[" * 500 + "]" * 500 + "}", "limit is 32 levels"),
    "patch of brackets": ("p.json", "[" * 999_999, "limit is 32 levels"),
    "large program": ("r.py", 1_000_001, "limit of 1,000,000 bytes"),
    "long program": ("r.py", program(*["x = x"] * 20_000), "100,000 characters"),
    "many targets": ("r.py", program("for i in range(9999):", "    " + "a=" * 20_000 + "1"), "steps"),
    "many parameters": (
        "r.py",
        program("for i in range(9999):", f"    f = lambda {','.join(f'p{i}' for i in range(9999))}: 0"),
        "steps",
    ),
    "truth of a long list": ("r.py", program("a = [1] * 9999", "for i in a:", "    not a"), "steps"),
    "stencil": ("r.py", program("for i in range(30):", "    x = np.concatenate([x[1:], x[:1]]) + x[::-1]"), None),
    "many kernels": ("r.py", program("for i in range(150):", "    x[x.argsort()[:2]] = x[:2]"), "primitives"),
    "array for each transition": ("r.py", program("x = np.sort(x[0] * np.arange(10**6))"), "elements at once"),
    "work for each transition": (
        "r.py",
        program("for i in range(300):", "    x = x + np.sin(x[0] * np.ones(4000)).sum()"),
        "elements from its arguments",
    ),
    "constant for XLA to sort": ("r.py", program("x = np.unique(np.arange(10**6))[int(x[0])]"), "primitives"),
    "large constant": ("r.py", program("x = np.arange(10.0**5)[int(x[0])]"), None),
    "large task": ("task.toml", 1_000_001, "limit of 1,000,000 bytes"),
    "dotted key": ("task.toml", "a." * 400_000 + "a = 1", "limit is 32 levels"),
    "dotted key in a table": ("task.toml", "a = {" + "'a' . " * 150_000 + "a = 1}", "limit is 32 levels"),
    "nested task": ("task.toml", "a = " + "[" * 999_000, "limit is 32 levels"),
    "long number": ("task.toml", "format = 0x" + "f" * 999_000, "too long"),
    "many signals": ("task.toml", signals(1000, "1"), "more than 1,000 signals"),
    "chain of signals": ("task.toml", signals(900, "s{i}"), "chain of more than 32"),
    "stencil of signals": ("task.toml", signals(30, "np.concatenate([s{i}[1:], s{i}[:1]]) + s{i}[::-1]"), None),
    "costly signals": ("task.toml", signals(900, "len([0] * 9999)"), "steps"),
    "large experiment": ("experiment.toml", 1_000_001, "limit of 1,000,000 bytes"),
    "nested experiment": ("experiment.toml", "settings = " + "{a = " * 99 + "1" + "}" * 99, "limit is 32 levels"),
    "large labels": ("labels.csv", 10_000_001, "limit of 10,000,000 bytes"),
    "wide labels": ("labels.csv", "left,right,choice" + "," * 90_000 + "\n0,1,tie" * 10_000, None),
    "large scores": ("scores.csv", 50_000_001, "limit of 50,000,000 bytes"),
    "wide scores": ("scores.csv", "steps,score" + "," * 90_000 + "\n0,1" * 50_000, None),
    "long cell": ("scores.csv", "steps,score\n0," + "1" * 10**6, "field limit"),
    "large replies": ("replies.jsonl", 250_000_001, "limit of 250,000,000 bytes"),
    "empty lines of replies": ("replies.jsonl", "\n" * 10**7, "1 request waits"),
    "nested replies": ("replies.jsonl", "[" * 10**6, "line 1"),
    "large template": ("patch.jinja", 1_000_001, "limit of 1,000,000 bytes"),
    "template that includes itself": ("patch.jinja", "{% include 'patch.jinja' %}", "nested too deeply"),
    "endless template": (
        "patch.jinja",
        "{% for _ in range(99999) %}" * 2 + "a" * 999 + "{% endfor %}" * 2,
        "characters",
    ),
}


def read(path):
    import jax
    import numpy as np

    from rewardsmith.api.experiments import read_experiment
    from rewardsmith.core.transition import View
    from rewardsmith.data.preference_files import read_csv
    from rewardsmith.llm import Message, Request, open_llm
    from rewardsmith.rewards.signals import Scope
    from rewardsmith.rewards.storage import read_reward
    from rewardsmith.search.prompts import render
    from rewardsmith.tasks.registry import describe, read_spec
    from rewardsmith.training.scores import read_scores

    def on_a_batch(function):
        return jax.block_until_ready(jax.jit(jax.vmap(function))(np.ones((1024, 16), np.float32)))

    def last_signals(obs):
        vocabulary = describe(read_spec(path))[0]
        scope = Scope(vocabulary, View(obs, {}, 0, 0))
        return [scope[name] for name in vocabulary.signals][-1]

    os.environ["REWARDSMITH_PROMPTS"] = str(path.parent)
    {
        "p.json": lambda: read_reward(path),
        "r.py": lambda: on_a_batch(lambda obs: read_reward(path).module.run("reward", {"obs": obs})),
        "task.toml": lambda: on_a_batch(last_signals),
        "experiment.toml": lambda: read_experiment(path),
        "labels.csv": lambda: read_csv(path, 2),
        "scores.csv": lambda: read_scores(path),
        "replies.jsonl": lambda: open_llm(f"batch:{path.parent}", path.parent).write(
            [Request((Message("user", "?"),))]
        ),
        "patch.jinja": lambda: render("patch"),
    }[path.name]()


def read_all():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    from rewardsmith.core.errors import RewardsmithError

    for case, (name, content, _) in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder, name)).open("w") as file:
                file.truncate(content) if isinstance(content, int) else file.write(content)
            try:
                refusal = read(path)
            except RewardsmithError as error:
                refusal = str(error)
        print(json.dumps([case, refusal]), flush=True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_each_file_is_read_or_refused_within_the_caps():
    child = subprocess.run([sys.executable, __file__], capture_output=True, text=True, check=False)
    refusals = dict(map(json.loads, child.stdout.splitlines()))
    for case, (*_, cause) in CASES.items():
        assert case in refusals, f"{case}: exit code {child.returncode}\n{child.stderr[-2000:]}"
        assert refusals[case] is None if cause is None else cause in (refusals[case] or ""), (case, refusals[case])


if __name__ == "__main__":
    read_all()
