"""Stable-Baselines3's PPO on minigrid itself. SBX has the same interface, and shares most of this."""

from functools import partial

import numpy as np
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnvWrapper, VecNormalize
from torch import nn

from peers.plans import Outcome, Plan, Snapshot
from rewardsmith.tasks.babyai import make_minigrid

ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU}


def ppo_arguments(settings) -> dict:
    """Our PPO's own settings, by SB3's names."""
    return {
        "n_steps": settings.rollout_steps,
        "batch_size": settings.batch // settings.minibatches,
        "n_epochs": settings.epochs,
        "gae_lambda": settings.gae_lambda,
        "clip_range": settings.clip,
        "ent_coef": settings.entropy,
        "vf_coef": settings.value_weight,
        "max_grad_norm": settings.max_grad_norm,
        "normalize_advantage": settings.normalize_advantage,
    }


class Encoded(VecEnvWrapper):
    """Our one-hot cells and our reward scale, for all environments at once."""

    def __init__(self, envs, scale: float) -> None:
        highest = envs.observation_space.high[0, 0].tolist()
        pairs = [(channel, value) for channel, high in enumerate(highest) if high for value in range(high + 1)]
        (self.channels, self.values), self.scale = np.array(pairs, np.uint8).T, scale
        super().__init__(envs, spaces.Box(0, 1, self.encode(envs.observation_space.low).shape, np.float32))

    def encode(self, images: np.ndarray) -> np.ndarray:
        return (images[..., self.channels] == self.values).reshape(*images.shape[:-3], -1).astype(np.float32)

    def reset(self):
        return self.encode(self.venv.reset())

    def step_wait(self):
        images, rewards, dones, infos = self.venv.step_wait()
        for index in np.flatnonzero(dones):
            infos[index]["terminal_observation"] = self.encode(infos[index]["terminal_observation"])
        return self.encode(images), self.scale * rewards, dones, infos


class Trunk(BaseFeaturesExtractor):
    """The dense layers that actor and critic share."""

    def __init__(self, space, settings) -> None:
        super().__init__(space, (space.shape[0], *settings.shared)[-1])
        self.layers = nn.Sequential(*create_mlp(space.shape[0], 0, settings.shared, ACTIVATIONS[settings.activation]))

    def forward(self, features):
        return self.layers(features)


def networks(policy) -> Snapshot:
    def layers(*modules):
        dense = [part for module in modules for part in module.modules() if isinstance(part, nn.Linear)]
        return [(part.weight.detach().numpy().T.copy(), part.bias.detach().numpy().copy()) for part in dense]

    hidden = policy.mlp_extractor
    actor, critic = layers(hidden.policy_net, policy.action_net), layers(hidden.value_net, policy.value_net)
    return Snapshot(actor, critic, layers(policy.features_extractor))


def prepare_with(plan: Plan, algorithm, policy_kwargs: dict, networks, warm_up: int = 0):
    """Building the models, and `warm_up` updates of each with a learning rate of 0, count as compiling."""
    settings = plan.setup.settings

    def build(seed: int):
        envs = Encoded(DummyVecEnv([partial(make_minigrid, plan.task)] * settings.envs), settings.reward_scale)
        if settings.normalize_obs or settings.normalize_reward:
            envs = VecNormalize(envs, True, settings.normalize_obs, settings.normalize_reward, gamma=settings.gamma)

        def rate(remaining: float) -> float:
            # `learn` is called for each point of the curve, so its own idea of what remains is of no use.
            done = model.num_timesteps // settings.batch - 1 - warm_up if model else -1
            return settings.learning_rate * (1 - settings.anneal * done / plan.schedule) if done >= 0 else 0.0

        model = None
        policy = {"net_arch": list(settings.hidden), **policy_kwargs}
        arguments = {"gamma": settings.gamma, "policy_kwargs": policy, "seed": seed, **ppo_arguments(settings)}
        model = algorithm("MlpPolicy", envs, rate, device="cpu", **arguments)
        return model.learn(warm_up * settings.batch)

    def train(model) -> Outcome:
        snapshots = []
        for _ in range(plan.updates // plan.every):
            model.learn(plan.every * settings.batch, reset_num_timesteps=False)
            moments = (model.env.obs_rms.mean, model.env.obs_rms.var) if settings.normalize_obs else None
            snapshots.append(networks(model.policy)._replace(moments=moments))
        return Outcome(snapshots)

    models = [build(seed) for seed in plan.seeds]
    return lambda: [train(model) for model in models]


def prepare(plan: Plan):
    settings = plan.setup.settings
    trunk = {"features_extractor_class": Trunk, "features_extractor_kwargs": {"settings": settings}}
    return prepare_with(plan, PPO, {"activation_fn": ACTIVATIONS[settings.activation], **trunk}, networks)
