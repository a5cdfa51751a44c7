"""Small environments that each isolate one thing. Tests name them as `toy_envs:NAME`."""

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Corridor(gymnasium.Env):
    """Walk right along a corridor. Only its far end pays."""

    action_space = spaces.Discrete(2)

    def __init__(self, length=24, limit=30, breaks=None):
        self.observation_space = spaces.Box(0, length, (1,), np.float32)
        self.length, self.limit, self.breaks = length, limit, breaks
        self.obs = np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.obs[0] = self.time = 0
        return self.obs, {}

    def step(self, action):
        self.time += 1
        self.obs[0] = max(0, self.obs[0] + (1 if action == 1 else -1))
        if self.time == 5 and self.breaks == "raises":
            raise ValueError("the motor is on fire")
        if self.time == 5 and self.breaks == "nan":
            self.obs[0] = np.nan
        arrived = bool(self.obs[0] >= self.length)
        info = {"label": "text", "time": self.time} | ({"is_success": True} if arrived else {})
        return self.obs, float(arrived), arrived, self.time >= self.limit, info


class Echo(gymnasium.Env):
    """One step, which pays for an action that repeats the observation."""

    def __init__(self, kind="discrete"):
        self.kind = kind
        self.observation_space, self.action_space = {
            "discrete": (spaces.Discrete(3, start=4), spaces.Discrete(3, start=4)),
            "continuous": (spaces.Box(100, 300, (1,)), spaces.Box(100, 300, (1,))),
            "dict": (
                spaces.Dict(cue=spaces.Discrete(3), noise=spaces.Box(0, 1, (2, 2)), note=spaces.Text(3)),
                spaces.Discrete(3),
            ),
        }[kind]

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.observation_space.seed(seed)
        self.obs = self.observation_space.sample()
        return self.obs, {}

    def step(self, action):
        assert self.action_space.contains(action)
        if self.kind == "continuous":
            return self.obs, 1 - abs(float(action[0] - self.obs[0])) / 50, True, False, {}
        return self.obs, float(action == (self.obs["cue"] if self.kind == "dict" else self.obs)), True, False, {}


class Steady(gymnasium.Env):
    """Pays 1 on every step, and ends after `length` steps in the way given, or never."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def __init__(self, ending=None, length=1, continuous=False):
        self.ending, self.length = ending, length
        if continuous:
            self.action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.ones(1, np.float32), {}

    def step(self, action):
        self.time += 1
        over = self.time >= self.length
        return (
            np.ones(1, np.float32),
            1.0,
            over and self.ending == "terminated",
            over and self.ending == "truncated",
            {},
        )


class Odd(gymnasium.Env):
    """Legal but unusual: float64 bounds, rewards in arrays, and an `info` whose entries change their type."""

    observation_space, action_space = spaces.Box(0, 1, ()), spaces.Box(-0.1, 0.1, (1,), np.float64)
    steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.float32(0), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.steps += 1
        late = self.steps > 600  # beyond the first look at an environment
        info = {"quality": 0.75 if late else 0, "phase": "late" if late else 0, "clock": 2**40, "stats": {"x": 1}}
        return np.float32(0), np.ones(1), self.np_random.random() < 0.3, False, info


class Leavers(ParallelEnv):
    """Each agent is paid 1 a step. "early" leaves after 2 steps, and "late" stays for 6."""

    metadata = {"name": "leavers"}
    possible_agents = ["early", "late"]
    spaces_ = spaces.Box(0, 10, (1,)), spaces.Discrete(2)

    def observation_space(self, agent):
        return self.spaces_[0]

    def action_space(self, agent):
        return self.spaces_[1]

    def reset(self, seed=None, options=None):
        self.agents, self.time = list(self.possible_agents), 0
        return {name: np.zeros(1, np.float32) for name in self.agents}, {name: {} for name in self.agents}

    def step(self, actions):
        assert sorted(actions) == self.agents
        self.time += 1
        done = {name: self.time >= (2 if name == "early" else 6) for name in self.agents}
        self.agents = [name for name in self.agents if not done[name]]
        obs = {name: np.full(1, self.time, np.float32) for name in done}
        return obs, dict.fromkeys(done, 1.0), done, dict.fromkeys(done, False), {name: {} for name in done}


class Doors(gymnasium.Env):
    """Two of five doors are open, and the higher one pays. It raises on any other. Every third step has none open."""

    action_space = spaces.Discrete(5, start=1)

    def __init__(self, where="info", shown_from=0):
        self.where, self.shown_from, self.steps = where, shown_from, 0
        box = spaces.Box(0, 1, (5,), np.int8)
        self.observation_space = spaces.Dict(action_mask=box) if where == "obs" else box

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self._show()

    def step(self, action):
        assert self.mask[action - 1] or (action == 1 and not self.mask.any()), "a masked action"
        reward = float(self.mask.any() and not self.mask[action:].any())
        self.time, self.steps = self.time + 1, self.steps + 1
        obs, info = self._show()
        return obs, reward, False, self.time == 6, info

    def _show(self):
        if self.steps < self.shown_from:
            self.mask = np.ones(5, np.int8)
            return self.mask, {}
        self.mask = np.zeros(5, np.int8)
        self.mask[self.np_random.choice(5, 2, replace=False)] = self.time % 3 != 2
        return ({"action_mask": self.mask}, {}) if self.where == "obs" else (self.mask, {"action_mask": self.mask})


class Crew(ParallelEnv):
    """Each agent plays its own game, so it has its own spaces. The pilot leaves after one step."""

    metadata = {"name": "crew"}

    def __init__(self, roles=("guard_0", "pilot_0", "guard_1", "clerk_0", "scout_0")):
        games = {"guard": lambda: Doors("obs"), "clerk": Doors, "pilot": lambda: Echo("continuous"), "scout": Echo}
        self.games = {name: games[name[:-2]]() for name in roles}
        self.possible_agents = list(roles)

    def observation_space(self, agent):
        return self.games[agent].observation_space

    def action_space(self, agent):
        return self.games[agent].action_space

    def reset(self, seed=None, options=None):
        self.agents, self.clock = list(self.possible_agents), {"time": [0]}
        seeds = [None if seed is None else seed + index for index in range(len(self.agents))]
        return self._columns(
            {name: self.games[name].reset(seed=own) for name, own in zip(self.agents, seeds, strict=True)}
        )

    def step(self, actions):
        self.clock["time"][0] += 1
        outcomes = {name: self.games[name].step(actions[name]) for name in self.agents}
        self.agents = [name for name, outcome in outcomes.items() if not any(outcome[2:4])]
        return self._columns(outcomes)

    def _columns(self, outcomes):
        return tuple(dict(zip(outcomes, column, strict=True)) for column in zip(*outcomes.values(), strict=True))
