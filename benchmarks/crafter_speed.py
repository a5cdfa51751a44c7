"""From pixels, our PPO on Craftax beside Stable-Baselines3's on the original crafter, with one network and settings.

Each trains in a process of its own, on one thread, with no evaluation and no compilation cache. Rates are given for
the whole process, and for the updates after the first, which leaves out start-up, compiling and the first worlds.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator

import jax
import numpy as np

from rewardsmith.api.configuring import Setup, configure
from rewardsmith.training.jobs import bind, trainer_for
from rewardsmith.training.trainer import Run
from rewardsmith.training.workers import ENVIRONMENT

TASK = "crafter/place-table"


def ours(setup: Setup, updates: int) -> Iterator[None]:
    trainer, function = trainer_for(setup.task, setup.settings), bind(None, setup.task, setup.settings.gamma)
    run = Run(trainer.start(trainer.new_policy(0), function, 0), function, np.int32(updates))
    for _ in range(updates):
        run = run._replace(state=trainer.advance([run], 1, False)[0][0])
        yield


def sb3(setup: Setup, updates: int) -> Iterator[None]:
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv
    from torch.nn import ReLU

    from rewardsmith.tasks.crafter import make_original

    settings = setup.settings
    model = PPO(
        "CnnPolicy",
        DummyVecEnv([lambda: make_original(TASK, observation="pixels")] * settings.envs),
        learning_rate=settings.learning_rate,
        n_steps=settings.rollout_steps,
        batch_size=settings.batch // settings.minibatches,
        n_epochs=settings.epochs,
        gae_lambda=settings.gae_lambda,
        normalize_advantage=settings.normalize_advantage,
        ent_coef=settings.entropy,
        policy_kwargs={"net_arch": list(settings.hidden), "activation_fn": ReLU},
        seed=0,
        device="cpu",
    )
    own = sum(leaf.size for leaf in jax.tree.leaves(trainer_for(setup.task, settings).new_policy(0).weights))
    if own != sum(weights.numel() for weights in model.policy.parameters()):
        raise SystemExit("the two networks differ in size")
    for update in range(updates):
        model.learn(settings.batch, reset_num_timesteps=update == 0)
        yield


def measure(side: str, updates: int) -> dict[str, float]:
    setup = configure(TASK, {"observation": "pixels"})
    times = [(time.perf_counter(), time.process_time()) for _ in {"ours": ours, "sb3": sb3}[side](setup, updates)]
    wall, cpu = (updates - 1) * setup.settings.batch / np.subtract(times[-1], times[0])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"steps": updates * setup.settings.batch, "wall": wall, "cpu": cpu, "peak": peak}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=8, help="for each side; at least 2")
    parser.add_argument("--side", choices=["ours", "sb3"], help="measure only this one, here")
    arguments = parser.parse_args()
    if arguments.side:
        print(json.dumps(measure(arguments.side, arguments.updates)))
        return
    results = {}
    for side in ("ours", "sb3"):
        command, began = (
            [sys.executable, __file__, f"--side={side}", f"--updates={arguments.updates}"],
            time.perf_counter(),
        )
        environment = os.environ | ENVIRONMENT | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
        result = results[side] = json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])
        result["whole"] = result["steps"] / (time.perf_counter() - began)
        print(
            f"{side}: {result['steps']:,} steps at {result['whole']:,.0f} a second; after the first update "
            f"{result['wall']:,.0f} a second and {result['cpu']:,.0f} a CPU-second; peak {result['peak'] / 1e9:.2f} GB"
        )
    whole, wall = (results["ours"][key] / results["sb3"][key] for key in ("whole", "wall"))
    print(f"ours / sb3: {whole:.1f}x for the whole process, {wall:.1f}x after the first update")


if __name__ == "__main__":
    main()
