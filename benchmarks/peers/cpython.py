"""Every stored program of one task, compiled and in CPython, on one batch. Prints a JSON list.

Both sides start from the same arguments in memory, on one thread. rewardsmith never executes a program; as in
programs.py, this runs only those that the compiler has accepted.
"""

import json
import sys
import time
import timeit

import jax
import numpy as np
from programs import REPLIES, TASKS

from peers.plans import rows
from rewardsmith.api.configuring import configure
from rewardsmith.core.transition import Entry
from rewardsmith.llm import extract_code
from rewardsmith.rewards.programs import Program
from rewardsmith.rewards.shaping import History
from rewardsmith.rewards.signals import Scope
from rewardsmith.training import workers
from rewardsmith.training.jobs import bind, trainer_for

BATCH = 4096


def stored_programs(folder: str) -> list[Program]:
    """The replies that hold a program. The others hold a patch."""
    lines = (REPLIES / folder / "replies.jsonl").read_text().splitlines()
    texts = [json.loads(line)["response"]["body"]["choices"][0]["message"]["content"] for line in lines]
    return [Program(extract_code(text)) for text in texts if "def reward" in text or "def potential" in text]


def arguments_of(function, transitions) -> dict:
    """What the program is called with on each of `transitions` [time, stream], as [BATCH]."""

    def one(history, transition):
        history = jax.tree.map(
            lambda new, old: jax.numpy.where(transition.before.step == 0, new, old),
            function.init(transition.before),
            history,
        )
        scope = Scope(function.vocabulary, transition if function.replaces else transition.before)
        given = {"obs": transition.before.obs, **(history._asdict() if history else {})}
        named = {name: given[name] if name in given else scope[name] for name in function.parameters}
        return history.after(transition) if isinstance(history, History) else history, named

    def everything(transitions):
        first = jax.vmap(lambda view: function.init(view))(jax.tree.map(lambda leaf: leaf[0], transitions.before))
        named = jax.lax.scan(jax.vmap(one), first, transitions)[1]
        return jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:])[:BATCH], named)

    return jax.jit(everything)(transitions)


def plain(value):
    """A value as a Python caller has it. Scalars are Python's, which are much faster than NumPy's."""
    if isinstance(value, dict):
        present = {key: entry for key, entry in value.items() if not isinstance(entry, Entry) or entry.present}
        return {key: plain(entry.value if isinstance(entry, Entry) else entry) for key, entry in present.items()}
    return value if np.ndim(value) else value.item()


def compare(program: Program, function, transitions) -> dict:
    named = arguments_of(function, transitions)
    began = time.process_time()
    compiled = jax.jit(jax.vmap(lambda one: function.module.run(program.kind, one))).lower(named).compile()
    compiling = time.process_time() - began
    namespace = {}
    exec(program.text(), namespace)  # noqa: S102
    calls, call = [plain(row) for row in rows(jax.device_get(named))], namespace[program.kind]

    def total(result):
        return result[0] if isinstance(result, tuple | list) else result

    def best(run, number: int) -> float:
        return min(timeit.repeat(run, timer=time.process_time, number=number, repeat=3)) / number

    expected = np.array([total(call(**one)) for one in calls], float)
    return {
        "cpython": best(lambda: [call(**one) for one in calls], 1),
        "compiled": best(lambda: jax.block_until_ready(compiled(named)), 30),
        "compile": compiling,
        "agreement": np.isclose(total(compiled(named)[0]), expected, rtol=1e-4, atol=1e-4).mean(),
    }


def main() -> None:
    workers.configure_jax()
    folder = sys.argv[1]
    setup = configure(TASKS[folder][0])
    programs, trainer = stored_programs(folder), trainer_for(setup.task, setup.settings)
    transitions = trainer.wander(-(-BATCH // trainer.streams), setup.task.shown_keys).transition
    print(json.dumps([compare(one, bind(one, setup.task, setup.settings.gamma), transitions) for one in programs]))


if __name__ == "__main__":
    main()
