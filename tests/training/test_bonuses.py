import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rewardsmith as rs
from rewardsmith.api.configuring import configure
from rewardsmith.core.transition import Transition, View
from rewardsmith.llm import encoder
from rewardsmith.training import checkpoints
from rewardsmith.training.bonuses import catalogue, language, visits
from rewardsmith.training.bonuses.bonus import COMPONENT
from rewardsmith.training.experience import Rollout
from rewardsmith.training.jobs import Job, train, trainer_for

ROOM = "babyai/goto-green-box-20"
CHAIN = {"envs": 8, "rollout_steps": 32, "curve_points": 2, "final_episodes": 8, "eval_episodes": 8}


def run(task, settings, folder, steps, share=1.0):
    setup = configure(task, settings)
    job = Job(setup.task, setup.settings, None, 100, steps, folder, share)
    assert train([job], lambda steps: None) == [None]
    return job.stored()


@pytest.fixture
def encoded(monkeypatch, tmp_path):
    """Stands in for the pretrained model, with an empty cache, and lists its calls."""
    calls = []

    def encode(texts):
        calls.append(texts)
        return np.random.default_rng(0).standard_normal((len(texts), 48), np.float32)

    monkeypatch.setattr(encoder, "encode", encode)
    monkeypatch.setattr(language.platformdirs, "user_cache_path", lambda name: tmp_path / name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return calls


@pytest.mark.parametrize("bonus", [None, "rnd", "noveld"])
def test_a_chain_is_solved_only_with_a_bonus(tmp_path, bonus):
    record = run("toy_envs:Corridor", CHAIN | {"bonus": bonus}, tmp_path, 12_000)
    assert record.final["score"] >= 0.8 if bonus else record.final["score"] == 0
    assert list(record.components) == ([COMPONENT] if bonus else [])


def test_a_run_resumes_with_its_bonus(tmp_path):
    settings = {"bonus": "noveld", "envs": 2, "rollout_steps": 10, "curve_points": 2}
    run("spread", settings, tmp_path / "whole", 80)
    run("spread", settings, tmp_path / "halves", 80, share=0.5)
    run("spread", settings, tmp_path / "halves", 80)
    whole, halves = (checkpoints._read(tmp_path / name)[0] for name in ("whole", "halves"))
    assert any(name.startswith("bonus.") for name in whole)
    jax.tree.map(np.testing.assert_array_equal, whole, halves)


def test_weights_share_compiled_code():
    first, second = (configure("spread", {"bonus": "rnd", "bonus_weight": weight}) for weight in (0.1, 0.2))
    assert trainer_for(first.task, first.settings) is trainer_for(second.task, second.settings)


def test_a_first_visit_is_per_episode_and_outlasts_a_rollout():
    def visit(memory, before, after, steps):
        left, reached = (visits.hashes(jnp.array(obs, jnp.float32)[:, None]) for obs in (before, after))
        memory, first = visits.first_visits(memory, left, reached, jnp.array(steps)[:, None])
        return memory, first[:, 0].tolist()

    memory, first = visit(visits.empty_memory(1, 10), [0, 1, 1, 2], [1, 1, 2, 0], [0, 1, 2, 3])
    assert first == [True, False, True, False]
    assert visit(memory, [0, 1, 0, 2], [1, 3, 2, 1], [4, 5, 0, 1])[1] == [False, True, True, True]


def test_hashes_tell_round_floats_and_their_order_apart():
    cells = np.stack(np.meshgrid(*[np.arange(-5, 5, dtype=np.float32)] * 3), -1).reshape(-1, 1, 3)
    assert len(np.unique(visits.hashes(cells))) == 1000


@pytest.mark.parametrize("name", catalogue.NAMES)
def test_the_new_is_paid_more_than_the_familiar_and_staying_alive_is_not_paid(name, encoded):
    setup = configure(ROOM, {"bonus": name})
    bonus = catalogue.build(setup.task, setup.settings)
    empty = np.tile(np.int32([1, 0, 0]), (4, 8, 7, 7, 1))
    familiar = empty.copy()
    familiar[:, np.arange(8), np.arange(8) % 7, 2] = [6, 1, 0]
    strange = familiar.copy()
    strange[0, 0, 5, 5] = [5, 3, 0]

    @jax.jit
    def pay(states, obs):
        zeros = jnp.zeros((4, 8), jnp.int32)
        step = Transition(View(empty, {}, zeros, zeros), zeros, View(obs, {}, zeros + 1, zeros), zeros, zeros, zeros)
        return bonus.pay(states, Rollout(step, zeros, zeros == 0), 1.0)

    states = jax.jit(bonus.init, static_argnums=(1, 2))(jax.random.PRNGKey(0), 8, 4)
    for _ in range(40):
        states = pay(states, familiar)[0]
    _, paid, size = jax.device_get(pay(states, strange))
    assert paid.argmax() == 0
    assert abs(paid.mean()) < 1e-5 < size


def test_phrases_are_embedded_once_and_workers_never_load_the_encoder(encoded):
    setup = configure(ROOM, {"bonus": "lang-nd"})
    for _ in range(2):
        catalogue.build(setup.task, setup.settings)
    assert len(encoded) == 1
    if sys.platform == "linux":  # where XDG_CACHE_HOME moves the cache
        script = (
            "import sys; from rewardsmith.api.configuring import configure; from rewardsmith.training import jobs;"
            f"setup = configure({ROOM!r}, dict(bonus='lang-nd')); jobs.trainer_for(setup.task, setup.settings);"
            "assert 'sentence_transformers' not in sys.modules"
        )
        subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", ["lang-nd", "l-noveld"])
def test_a_language_bonus_refuses_a_task_without_phrases(tmp_path, name):
    with pytest.raises(rs.RewardsmithError, match="fixed phrases"):
        rs.train("toy_envs:Corridor", ["none", name], out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_bonus_is_an_arm(tmp_path):
    settings = CHAIN | {"workers": 0}
    summary = rs.train("toy_envs:Corridor", ["none", "rnd"], out=tmp_path, seeds=1, steps=512, settings=settings)
    assert {arm.name: list(arm.curve.components) for arm in summary.arms} == {"none": [], "rnd": [COMPONENT]}
