"""The settings of one training run. A task may bring its own defaults, and `--set` overrides both."""

from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from rewardsmith.core.validation import Strict
from rewardsmith.networks.trunk import Convolution

Fraction = Annotated[float, Field(ge=0, le=1)]
Widths = Annotated[
    tuple[Annotated[int, Field(ge=1, le=8192)], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, int) else value),
]
BonusName = Literal["rnd", "noveld", "lang-nd", "l-noveld"]
LARGEST_ROLLOUT = 2**22

SAC_DEFAULTS = {
    "envs": 8,
    "rollout_steps": 8,
    "learning_rate": 1e-3,
    "anneal": False,
    "hidden": (128, 128),
    "activation": "relu",
}
"""These lie over a task's own defaults, which are for PPO."""
ONLY_FOR = {
    "ppo": {
        "epochs",
        "minibatches",
        "gae_lambda",
        "clip",
        "entropy",
        "value_weight",
        "max_grad_norm",
        "normalize_advantage",
        "half_precision",
    },
    "sac": {"buffer_size", "replay_batch", "updates_per_step", "learning_starts", "tau", "temperature"},
}


class Settings(Strict):
    """docs/settings.md describes each."""

    algo: Literal["ppo", "sac"] = "ppo"
    envs: PositiveInt = 16
    rollout_steps: PositiveInt = 64
    reset_pool: Annotated[int, Field(ge=1, le=65_536)] | None = None  # first states made for each fused rollout
    epochs: PositiveInt = 8
    minibatches: PositiveInt = 4
    learning_rate: PositiveFloat = 1e-3
    anneal: bool = True
    gamma: Fraction = 0.99
    gae_lambda: Fraction = 0.95
    clip: PositiveFloat = 0.2
    entropy: NonNegativeFloat = 0.005
    value_weight: NonNegativeFloat = 0.5
    max_grad_norm: PositiveFloat = 0.5
    one_hot: bool = False  # read an integer Box as categories, by its bounds
    convolutions: Widths = ()  # channels of the convolutions that actor and critic share
    kernels: Widths = ()  # the side of each one's kernel; 3 by default
    strides: Widths = ()  # 1 by default
    padding: bool = True
    shared: Widths = ()  # dense layers that they share, after the convolutions
    hidden: Widths = (64, 64)
    activation: Literal["tanh", "relu"] = "tanh"
    half_precision: bool = False  # multiply in bfloat16; networks with convolutions ignore it
    normalize_obs: bool = True
    normalize_reward: bool = True
    normalize_advantage: bool = True  # off, a batch that met no reward moves the policy little
    reward_scale: PositiveFloat = 1.0  # multiplies the summed reward, so a stored one means the same to any learner
    bonus: BonusName | None = None
    bonus_weight: NonNegativeFloat = 0.003  # its standard deviation at the start, in units of the task's reward

    buffer_size: Annotated[int, Field(ge=1, le=2**29)] = 200_000
    replay_batch: Annotated[int, Field(ge=1, le=65_536)] = 256
    updates_per_step: Annotated[float, Field(gt=0, le=64)] = 0.5
    learning_starts: NonNegativeInt = 2000
    tau: Fraction = 0.01
    temperature: PositiveFloat = 0.02  # at the start

    curve_points: PositiveInt = 50
    eval_episodes: PositiveInt = 4
    final_episodes: PositiveInt = 32
    episode_limit: PositiveInt | None = None
    greedy: bool = False
    checkpoint_steps: PositiveInt = 500_000

    @model_validator(mode="after")
    def _rollout_fits(self) -> Self:
        if not (self.minibatches if self.algo == "ppo" else 1) <= self.batch <= LARGEST_ROLLOUT:
            raise ValueError(
                f"envs x rollout_steps must be from minibatches to {LARGEST_ROLLOUT:,}, not {self.batch:,}"
            )
        return self

    @model_validator(mode="after")
    def _layers_fit(self) -> Self:
        if not {len(self.kernels), len(self.strides)} <= {0, len(self.convolutions)}:
            raise ValueError(
                f"kernels and strides each need a number for each of {len(self.convolutions)} convolutions"
            )
        return self

    @property
    def layers(self) -> tuple[Convolution, ...]:
        """The convolutions, each with its kernel and stride."""
        count = len(self.convolutions)
        rows = zip(self.convolutions, self.kernels or (3,) * count, self.strides or (1,) * count, strict=True)
        return tuple(Convolution(*row, self.padding) for row in rows)

    @property
    def batch(self) -> int:
        """The environment steps between two updates."""
        return self.envs * self.rollout_steps
