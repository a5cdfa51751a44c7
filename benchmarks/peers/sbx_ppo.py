"""SBX's PPO on minigrid itself."""

import sbx

from peers.plans import Plan, Snapshot, dense_layers
from peers.sb3_ppo import prepare_with
from rewardsmith.networks.layers import ACTIVATIONS


def networks(policy) -> Snapshot:
    return Snapshot(*(dense_layers(state.params["params"]) for state in (policy.actor_state, policy.vf_state)))


def prepare(plan: Plan):
    policy = {"activation_fn": ACTIVATIONS[plan.setup.settings.activation], "ortho_init": True}
    # It compiles anew for each model, and once more for the state that the first update leaves.
    return prepare_with(plan, sbx.PPO, policy, networks, warm_up=2)
