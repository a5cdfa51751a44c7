"""A reward on a PettingZoo Parallel environment."""

from typing import Any

from pettingzoo.utils.wrappers import BaseParallelWrapper

from rewardsmith.core.attributes import with_attributes
from rewardsmith.tasks.teams import Team
from rewardsmith.wrappers.streams import COMPONENTS, TASK_REWARD, Streams
from rewardsmith.wrappers.terms import Terms

ByAgent = dict[Any, Any]


class RewardParallelEnv(BaseParallelWrapper):
    """Pays each agent the reward of `terms`. An agent's episode runs from when it joins until it leaves."""

    def __init__(self, env: Any, terms: Terms) -> None:
        super().__init__(env)
        self._rows = {name: row for row, name in enumerate(env.possible_agents)}
        self._team = team = Team(env)
        self._streams = Streams(terms, team.observation_space, team.action_space, list(self._rows.values()))
        self._present: set[Any] = set()

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        obs, infos = self.env.reset(seed=seed, options=options)
        self._show(obs, infos, first=True)
        self._streams.begin()
        self._present = set(self.env.agents)
        return obs, infos

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        rows, acting = self._rows, self._present
        for name in acting.intersection(actions):
            self._streams.act(self._team.joint_action(name, actions[name]), rows[name])
        obs, rewards, terminated, truncated, infos = self.env.step(actions)
        self._show(obs, infos)
        own = [rewards.get(name, 0.0) for name in rows]
        total, components = self._streams.pay(
            own,
            [bool(terminated.get(name)) for name in rows],
            [bool(truncated.get(name)) for name in rows],
            len(acting) == len(rows) or [name in acting for name in rows],
        )
        self._present = {name for name in self.env.agents if not (terminated.get(name) or truncated.get(name))}
        paid, extended = dict(rewards), dict(infos)
        for name, row in rows.items():
            if name in rewards or name in acting:
                paid[name] = total.item(row)
                parts = {component: part.item(row) for component, part in components.items()}
                extended[name] = {**infos.get(name, {}), TASK_REWARD: float(own[row]), COMPONENTS: parts}
        return obs, paid, terminated, truncated, extended

    def _show(self, obs: ByAgent, infos: ByAgent, first: bool = False) -> None:
        shown = self._team.show(obs, first)
        for name, row in self._rows.items():
            if name in shown:
                self._streams.observe(shown[name], row)
        if self._streams.reads_info:
            copies = with_attributes({}, self.env, self._streams.attributes)
            self._streams.inform([{**infos.get(name, {}), **copies} for name in self._rows])
