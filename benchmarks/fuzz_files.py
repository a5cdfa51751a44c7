"""A seeded fuzzer for the files that people write: `python benchmarks/fuzz_files.py --minutes 10 --seed 0`.

Values planted in a sound file must come back, however the file was saved. A damaged file must be read or refused, in
time that grows no faster than the file.
"""

import csv
import io
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from random import Random

import jax
import numpy as np
from fuzzing import Finding, check_growth, fuzz, watching

from rewardsmith.api.experiments import read_experiment
from rewardsmith.core.transition import View
from rewardsmith.data.preference_files import read_csv
from rewardsmith.data.preferences import CHOICES
from rewardsmith.rewards.signals import Scope, Vocabulary
from rewardsmith.rewards.storage import read_reward
from rewardsmith.tasks.expressions import extend, measures
from rewardsmith.tasks.registry import read_spec
from rewardsmith.training.scores import on_common_steps, read_scores

FOLDER = tempfile.TemporaryDirectory()
TEXTS = [
    "plain",
    "café",
    "две 😀",
    'a "b"',
    "it's",
    "a, b; c|d",
    "two\nlines",
    "C:\\new",
    "# no",
    "\t",
    "\u2028",
    "",
    "[x]",
]
PIECES = [
    *"{}[]()\"'\\#:,;|=.-+e \t\n\r\0\x1a\ufeff\xa0\u2028é9a",
    *["null", "true", "nan", "inf", "1e999", "1e308", "9" * 30, "9" * 5000, "0x" + "f" * 5000, "[" * 900 + "]" * 900],
    *["1979-05-27", '"""', "[[a]]\n", "a.a", '"a".', "{a=", '{"a":', '"\\ud83d"', "[]", "{}", "a = 1\n", "obs[", "²"],
    *['like = "patches"\n', "format = ", '"format": ', "# /// rewardsmith\n", "# ///\n", "lambda: ", "steps,score\n"],
]
Planted = tuple[str, object]
"""A file's text, and what reading it must give."""


def quoted(value: object) -> str:
    """JSON's strings, numbers and lists of them are TOML's too."""
    return json.dumps(value, ensure_ascii=False)


def number(random: Random) -> float:
    return random.choice([random.randint(0, 2000), round(random.uniform(0, 50), 4), 10.0 ** random.randint(-9, 9)])


def patch(random: Random) -> Planted:
    signs = {"penalties": -1, "shaping": random.choice([1, -1]), "success": 1}
    sections = {
        section: {section + random.choice(TEXTS): sign * number(random) for _ in range(random.randint(0, 3))}
        for section, sign in random.sample(list(signs.items()), random.randint(0, 3))
    }
    record = random.choice([{}, {"format": 1}, {"task": {"env": "a", "kwargs": {"k": [random.choice(TEXTS)]}}}])
    text = json.dumps(sections | record, indent=random.choice([None, 2, "\t"]), ensure_ascii=random.random() < 0.5)
    return text, {event: weight for weights in sections.values() for event, weight in weights.items()}


def read_patch(path: Path) -> object:
    reward = read_reward(path)
    reward.text().encode()
    return reward.weights


def program(random: Random) -> Planted:
    description, indent = random.choice(TEXTS), random.choice(["    ", "\t", "  "])
    record = json.dumps({"task": {"env": "a", "description": description}}, indent=random.choice([None, 1]))
    comment = "".join(f"# {line}\n" for line in ["/// rewardsmith", *record.split("\n"), "///"])
    parts = [f"def reward(obs):\n{indent}# café\n{indent}return np.abs(obs)\n", comment]
    return "\n".join(random.sample(parts, 2)), description


def read_program(path: Path) -> object:
    reward = read_reward(path)
    reward.text().encode()
    return reward.task and reward.task.description


OBS = np.float32([1, -2, 0.5])


def task(random: Random) -> Planted:
    """Signals that build on each other, in any order and in each of TOML's spellings."""
    values, lines = {f"obs[{index}]": float(value) for index, value in enumerate(OBS)}, []
    for name in random.sample(["speed", "höhe", "x_1", "goal"], random.randint(1, 4)):
        (left, a), (right, b) = random.choices(list(values.items()), k=2)
        forms = {"{} + {}": a + b, " max({}, {})": max(a, b), "({}\n- {})": a - b, "{} * ({} > 0)": a * (b > 0)}
        form, values[name] = random.choice(list(forms.items()))
        key, source = quoted(name), form.format(left, right)
        spellings = [f"{key} = {quoted(source)}", f"{key}.value = '''\n{source}\n'''  # why"]
        lines.append(random.choice([*spellings, f"{key} = {{ value = {quoted(source)} }}"]))
    random.shuffle(lines)
    description, setting = random.choice(TEXTS), number(random)
    top = ['env = "a"', f"description = {quoted(description)}", f"kwargs = {{ n = {setting} }}", 'score = "obs[0]"']
    signals = {name: value for name, value in values.items() if "[" not in name}
    return "\n".join([*random.sample(top, 4), "[signals]", *lines]), (description, {"n": setting}, signals)


def read_task(path: Path) -> object:
    spec = read_spec(path)
    json.dumps(spec.record(), ensure_ascii=False).encode()
    vocabulary = extend(Vocabulary(), spec)
    measures(spec, vocabulary)
    scope = Scope(vocabulary, View(OBS, {}, np.int32(0), np.int32(0)))
    values = {name: scope[name] for name, signal in vocabulary.signals.items() if signal.of_state}
    return spec.description, spec.kwargs, jax.tree.map(lambda leaf: leaf.tolist(), values)


def experiment(random: Random) -> Planted:
    title, arms, seeds = random.choice(TEXTS), random.sample(TEXTS, random.randint(1, 3)), random.randint(1, 99)
    lines = [f"title = {quoted(title)}", random.choice(['tasks = ["spread"]', 'like = "patches"'])]
    if random.random() < 0.5:
        lines.append("arms = [\n" + "".join(f"  {{ name = {quoted(arm)} }},\n" for arm in arms) + "]")
    else:
        lines += [f"[[arms]]\nname = {quoted(arm)}" for arm in arms]
    return "\n".join([*lines, "[settings]", f"seeds = {seeds}"]), (title, arms, {"seeds": seeds})


def read_config(path: Path) -> object:
    config = read_experiment(path)
    return config.title, [arm.name for arm in config.arms], config.settings


def spreadsheet(random: Random, delimiter: str, header: list[str], rows: list[list[object]]) -> str:
    """The table with other columns, a title, empty rows and quotes, as a spreadsheet might save it."""
    order = random.sample(range(len(header) + 1), len(header) + 1)
    style = random.choice([str, str.upper, str.title, " {} ".format])
    table = [[*map(style, header), "note"], *([*row, "- " + random.choice(TEXTS)] for row in rows)]
    table = [[row[place] for place in order] for row in table]
    table.insert(random.randint(0, len(table)), random.choice([[], [""] * len(order), ["# checked"]]))
    text = io.StringIO()
    quoting = random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator="\n").writerows(table)
    return random.choice(["", "", f"sep={delimiter}\n", "My left-over steps\n\n"]) + text.getvalue()


def labels(random: Random) -> Planted:
    clips = iter(random.sample(range(2000), 10))
    planted = [(next(clips), next(clips), random.choice(CHOICES)) for _ in range(random.randint(1, 5))]
    spell = random.choice([str, "{:.1f}".format, "'{}".format])
    rows = [[spell(left), spell(right), random.choice([choice, choice.title()])] for left, right, choice in planted]
    return spreadsheet(random, random.choice(",;\t|"), ["left", "right", "choice"], rows), planted


def scores(random: Random) -> Planted:
    planted = {step: random.choice([1, -1]) * number(random) for step in sorted(random.sample(range(10**7), 4))}
    delimiter, spell = random.choice(",;\t"), random.choice([str, "{:.17e}".format, "{:.12f}".format])
    mark = "," if delimiter == ";" else "."
    rows = [[step, spell(score).replace(".", mark)] for step, score in random.sample(list(planted.items()), 4)]
    return spreadsheet(random, delimiter, ["steps", "score"], rows), planted


def read_curve(path: Path) -> object:
    steps, values = read_scores(path)
    assert np.isfinite(on_common_steps(steps, values, 1000, 5).measures["score"]).all()
    return dict(zip(steps.tolist(), values.tolist(), strict=True))


FORMATS: dict[str, tuple[Callable[[Random], Planted], Callable[[Path], object]]] = {
    "patch.json": (patch, read_patch),
    "reward.py": (program, read_program),
    "task.toml": (task, read_task),
    "experiment.toml": (experiment, read_config),
    "labels.csv": (labels, lambda path: [pair[1:4] for pair in read_csv(path, 2000)]),
    "scores.csv": (scores, read_curve),
}


def read(name: str, content: str | bytes) -> object:
    (path := Path(FOLDER.name, name)).write_bytes(content.encode() if isinstance(content, str) else content)
    return FORMATS[name][1](path)


def sample(random: Random) -> tuple[str, str, object]:
    name = random.choice(list(FORMATS))
    return name, *FORMATS[name][0](random)


def soup(random: Random) -> str:
    return "".join(random.choices(PIECES, k=random.randint(1, 3)))


def sound(random: Random) -> None:
    name, text, planted = sample(random)
    text = random.choice(["", "\ufeff"]) + text.rstrip("\n") + random.choice(["", "\n", "\n\n \n"])
    text = text.replace("\n", random.choice(["\n", "\r\n"]))
    with watching(name, text, may_refuse=False):
        if (found := read(name, text)) != planted:
            raise Finding(f"{name} was misread", f"{text}\ngave {found}, not {planted}")


def damaged(random: Random) -> None:
    name, text, _ = sample(random)
    for _ in range(random.randint(1, 2)):
        # Damage to a whole value gets past the syntax, to the code behind it.
        values = [at + 1 for at, mark in enumerate(text) if mark in ":=,"]
        start = random.choice(values) if values and random.random() < 0.5 else random.randint(0, len(text))
        ends = [end for mark in ",\n}" if (end := text.find(mark, start)) >= 0]
        end = random.choice([start, start + 1, min(ends, default=start), min(ends, default=start), len(text)])
        text = text[:start] + random.choice([soup(random), random.choice(PIECES), ""]) + text[end:]
    content = text.encode(random.choice(["utf-8"] * 18 + ["utf-16", "cp1252"]), "replace")
    with watching(name, content):
        read(name, content)


def growth(random: Random) -> None:
    name, text, _ = sample(random)
    at = random.randint(0, len(text))
    unit = random.choice([soup(random)[:20], text[at : at + random.randint(1, 40)] or " "])
    check_growth(name, lambda content: read(name, content), text[:at], unit, text[at:])


if __name__ == "__main__":
    fuzz(__doc__, {sound: 30, damaged: 60, growth: 1})
