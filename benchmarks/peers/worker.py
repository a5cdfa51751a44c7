"""One process of a contender. It tells its parent when it has started, compiled, trained and scored.

A contender is a module whose `prepare(plan)` compiles, and gives a function that trains and returns `Outcome`s.
"""

import importlib
import json
import os
import sys
import time

import numpy as np

from peers.plans import Outcome, Plan, Snapshot
from rewardsmith.training import workers
from rewardsmith.training.jobs import trainer_for

EPISODES = 128


def as_policy(snapshot: Snapshot, trainer):
    """A peer's weights in our policy. That they fit shows that the networks are equal."""
    policy = trainer.new_policy(0)
    weights = policy.weights
    pairs = [(weights.actor, snapshot.actor), (weights.critic, snapshot.critic)]
    for network, layers in pairs + ([(weights.trunk.dense, snapshot.trunk)] if weights.trunk else []):
        if [matrix.shape for matrix in network.weights] != [matrix.shape for matrix, _ in layers]:
            raise ValueError("the peer cannot build the network that these settings ask for")
        network.weights[:], network.biases[:] = zip(*layers, strict=True)
    if policy.obs_moments:
        mean, variance = (np.float32(moment) for moment in snapshot.moments)
        policy = policy._replace(obs_moments=policy.obs_moments._replace(mean=mean, variance=variance))
    return policy


def score(outcome: Outcome, seed: int, plan: Plan) -> dict:
    """Every side's policies meet the same episodes in our evaluation."""
    trainer = trainer_for(plan.setup.task, plan.setup.settings)
    policies = [as_policy(one, trainer) if isinstance(one, Snapshot) else one for one in outcome.policies]
    scores = [float(trainer.evaluate([one], [seed], EPISODES)[0].measures["score"]) for one in policies]
    return {"final": scores[-1], "curve": outcome.curve or scores}


def main() -> None:
    parent = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a peer prints must not pass for a message

    def tell(**message) -> None:
        print(json.dumps({"cpu": time.process_time(), "clock": time.time(), **message}), file=parent, flush=True)

    if "PJRT_NPROC" in os.environ:  # with every thread, JAX keeps its defaults
        workers.configure_jax()
    contender, plan = importlib.import_module(f"peers.{sys.argv[1]}"), Plan(**json.loads(sys.argv[2]))
    steps = plan.setup.settings.batch * plan.updates * len(plan.seeds)
    tell()
    train = contender.prepare(plan)
    tell()
    input()  # all processes train at the same time, and none beside one that compiles or scores
    outcomes = train()
    tell(steps=steps)
    input()
    tell(runs=[score(*pair, plan) for pair in zip(outcomes, plan.seeds, strict=False)] if plan.scored else [])


if __name__ == "__main__":
    main()
