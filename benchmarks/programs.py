"""How many of a strong model's programs compile at the first try, and whether they agree with CPython.

The prompts are those of the first round of `design --form program`, and the replies are in benchmarks/replies/.
Comparing with CPython means running the programs, which rewardsmith itself never does. Only those that the compiler
has accepted are run, so they hold nothing but arithmetic.
"""

import tempfile
from pathlib import Path

import jax
import numpy as np

from rewardsmith.api.configuring import configure
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.llm import RepliesPending, open_llm
from rewardsmith.rewards.shaping import History
from rewardsmith.rewards.signals import Scope
from rewardsmith.search.proposing import Assignment, proposer_for
from rewardsmith.search.sample import Sample
from rewardsmith.search.settings import SearchSettings
from rewardsmith.training.jobs import bind, trainer_for

REPLIES = Path(__file__).parent / "replies"
TASKS = {
    "mountain-car": ("MountainCar-v0", "Reach the flag as quickly as possible.", {}),
    "mountain-car-continuous": ("MountainCarContinuous-v0", "Reach the flag, using little force.", {}),
    "frozen-lake": (
        "FrozenLake8x8-v1",
        "Reach the goal without falling into a hole.",
        {"steps": 400_000, "race_seeds": 4},
    ),
    "acrobot": ("Acrobot-v1", "Swing the tip above the line as quickly as possible.", {}),
    "taxi": (TaskSpec(env="Taxi-v4", action_mask=False), "Fetch the passenger and drop them at their destination.", {}),
    "door-key": ("minigrid:MiniGrid-DoorKey-8x8-v0", "Fetch the key, open the door and reach the goal square.", {}),
    "spread": ("spread", "Cover every landmark, without colliding.", {}),
    "mpe": ("mpe2.simple_spread_v4:parallel_env", "Cover every landmark, without colliding.", {}),
}
STREAMS, STEPS = 6, 400


def disagreements(program, setup) -> tuple[int, int]:
    """On how many transitions the compiled program and CPython differ, and how many were compared."""
    task, gamma = setup.task, setup.settings.gamma
    function = bind(program, task, gamma)
    rollout = trainer_for(task, setup.settings).wander(STEPS, function.info_keys)
    transitions = jax.tree.map(lambda leaf: leaf[:, :STREAMS], rollout.transition)
    first = jax.tree.map(lambda leaf: leaf[0], transitions.before)
    _, payment = jax.device_get(
        jax.jit(lambda: function.pay(jax.vmap(lambda one: function.init(one))(first), transitions))()
    )
    namespace = {}
    exec(program.text(), namespace)  # noqa: S102

    def arguments(at):
        scope = Scope(task.vocabulary, at)
        return {name: scope[name] for name in function.parameters if name not in ("obs", *History._fields)}

    moments = (transitions,) if program.kind == "reward" else (transitions.before, transitions.after)
    named = jax.device_get([jax.jit(jax.vmap(jax.vmap(arguments)))(moment) for moment in moments])

    def call(values, obs, past):
        history = jax.tree.map(lambda *rows: np.stack(rows), *past)
        given = {**values, "obs": obs, "past_obs": history[0], "past_actions": history[1]}
        if "info" in given:
            given["info"] = {key: entry.value for key, entry in given["info"].items() if entry.present}
        result = namespace[program.kind](**{name: given[name] for name in function.parameters})
        return float(result[0] if isinstance(result, tuple) else result)

    wrong = 0
    for stream in range(STREAMS):
        for time in range(STEPS):
            step, values = jax.tree.map(lambda leaf, at=(time, stream): leaf[at], (transitions, named))
            if step.before.step == 0:
                past = [(step.before.obs, np.full_like(step.action, -1 if function.discrete else 0))] * 5
            expected = size = call(values[0], step.before.obs, past)
            past = [*past[1:], (step.before.obs, step.action)]
            if program.kind == "potential":
                expected = (0 if step.terminated else gamma * call(values[1], step.after.obs, past)) - expected
            wrong += not abs(payment.value[time, stream] - expected) <= 1e-4 * max(1, abs(size))
    return wrong, STREAMS * STEPS


def main() -> None:
    print("| Task | Programs | Compiled at the first try | Agree with CPython |\n| --- | --- | --- | --- |")
    for folder, (task, goal, settings) in TASKS.items():
        setup = configure(task, settings)
        sample = Sample(setup.task, setup.settings.gamma)
        with tempfile.TemporaryDirectory() as store:
            llm = open_llm(f"batch:{REPLIES / folder}", Path(store))
            assignment = Assignment(sample, "program", goal, "PPO", setup.budget.steps)
            proposer, count = proposer_for(assignment, llm, SearchSettings(repairs=0), 0)
            try:
                candidates = proposer.propose(count, None)
            except RepliesPending as pending:
                print(pending)
                continue
        compiled = [candidate for candidate in candidates if candidate.fate is None]
        compared = [disagreements(candidate.reward, setup) for candidate in compiled]
        print(
            f"| {setup.task.name} | {len(candidates)} | {len(compiled)} | {sum(not wrong for wrong, _ in compared)} |",
            flush=True,
        )
        for candidate in candidates:
            if candidate.fate:
                print(f"    refused: {candidate.detail}")
        for wrong, total in compared:
            if wrong:
                print(f"    differs on {wrong} of {total} transitions")


if __name__ == "__main__":
    main()
