"""Data of agents with different spaces."""

import re
import sys
import zlib

import numpy as np
import pytest
from toy_envs import Crew

import rewardsmith as rs
from rewardsmith.api.configuring import configure
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.data.trajectories import read_dataset
from rewardsmith.knowledge.corpus import Corpus
from rewardsmith.search.briefing import briefing
from rewardsmith.search.sample import Sample

ROLES = ["guard_0", "pilot_0", "guard_1"]
TRIO = TaskSpec(env="toy_envs:Crew", kwargs={"roles": ROLES})
SMALL = {"pairs": 10, "captions": 3, "rounds": 1, "fit_steps": 5, "distil_states": 20, "scale": 1}
PROGRAM = (
    "def potential(obs, past_obs):\n    up = obs['pilot'][0] + past_obs['pilot'][-1][0]\n    return up, {'up': up}"
)


def teacher(body):
    prompt = body["messages"][0]["content"]
    if pairs := re.findall(r"## Pair (\d+)\nA:(.*?)\nB:(.*?)\n\n", prompt, re.DOTALL):
        return "\n".join(f"{number}: {'AB'[zlib.crc32(a.encode()) < zlib.crc32(b.encode())]}" for number, a, b in pairs)
    states = re.findall(r"^(\d+): ([^;\n]+)", prompt, re.MULTILINE)
    return "\n".join(map(": ".join, states)) or f"```python\n{PROGRAM}\n```"


@pytest.fixture(scope="module")
def team_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    rs.collect(TRIO, "random", out=folder, episodes=10, settings={"snapshots": 1}, quiet=True)
    return folder


@pytest.mark.parametrize("method", ["code", "pref", "goal"])
def test_what_is_extracted_pays_every_agent(method, team_data, server, tmp_path):
    server.script = teacher
    made = rs.extract(method, team_data, out=tmp_path, llm="openai:m", task=TRIO.env, settings=SMALL, quiet=True)
    assert made.reward.task.kwargs == TRIO.kwargs
    prompt = server.requests[0]["messages"][0]["content"]
    assert "The group 'pilot' is pilot_0" in prompt
    assert ("`past_obs['guard']['action_mask'][-1]` is what" in prompt) == (method == "code")
    env = rs.wrap(Crew(ROLES), tmp_path, gamma=0.9)
    obs, _ = env.reset(seed=0)
    actions = {
        name: env.action_space(name).sample() if name == "pilot_0" else 1 + obs[name]["action_mask"].argmax()
        for name in ROLES
    }
    infos = env.step(actions)[4]
    assert all(np.isfinite(list(infos[name]["reward_components"].values())).all() for name in ROLES)


def test_a_team_is_held_out_whole(team_data):
    dataset = read_dataset(team_data)
    corpus = Corpus(dataset, configure(TRIO).task, 0)
    assert corpus.held_out[corpus.step == 0].reshape(10, 3).sum(1).tolist() == [0, 0, 0, 0, 3] * 2


def test_data_in_place_of_the_environment_keeps_the_groups(team_data):
    built = configure(TRIO).task
    task = configure(TRIO.env, data=team_data, trainer=f"{sys.executable} {{reward}} {{seed}} {{steps}} {{out}}").task
    assert (task.groups, task.agents) == (built.groups, 3)
    assert "2 groups that each have their own policy" in briefing(Sample(task, 0.99))
