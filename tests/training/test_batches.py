import os
import shutil
import subprocess
import sys
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors.numpy
from rich.console import Console

import rewardsmith as rs
from rewardsmith.api.configuring import configure
from rewardsmith.core.errors import RewardError
from rewardsmith.training import batches, workers
from rewardsmith.training.batches import Batcher
from rewardsmith.training.checkpoints import CHECKPOINT, read_record
from rewardsmith.training.jobs import Job, train
from rewardsmith.training.runner import Resources, Runner

SMALL = {"envs": 4, "rollout_steps": 10, "minibatches": 1, "hidden": 8, "eval_episodes": 2, "final_episodes": 2}
REWARDS = {
    "history": rs.Program(
        "def potential(obs, past_obs):\n"
        "    moved = obs[2] - past_obs[0][2]\n"
        "    return moved + obs[3], {'moved': moved, '0': obs[3]}"
    ),
    "faulty": rs.Program("def reward(obs):\n    return math.log(-1 - abs(obs[0]))"),
    "whole": rs.Program("def reward(obs, past_actions):\n    return obs[2] + past_actions[4]"),
    "plain": rs.Program("def potential(obs):\n    return obs[3]"),
    "infinite": rs.Program("def reward(obs):\n    return np.exp(1000 + obs[0])"),
    "patch": rs.Patch(shaping={"team_progress": 1.0}),
    "untraceable": rs.Program("def reward(obs):\n    return obs"),
    "none": None,
}
SOUND = ["history", "whole", "plain", "patch", "none"]


@pytest.fixture(scope="module", autouse=True)
def quick_compiling():
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture(scope="module")
def job():
    setup = configure("spread", SMALL | {"curve_points": 4})

    def make(folder, name, seed=0, share=1.0):
        return Job(setup.task, setup.settings, REWARDS[name], seed, 320, folder / f"{name}-{seed}", share)

    return make


@pytest.fixture(scope="module")
def generation(job, tmp_path_factory):
    """A batcher after the first half of every reward's run, its folder, and the failures by name."""
    batcher, folder = Batcher(256, None), tmp_path_factory.mktemp("generation")
    failures = batcher.train([job(folder, name, share=0.5) for name in REWARDS], ignore)
    return batcher, folder, {name: failures[job(folder, name).folder] for name in REWARDS}


def ignore(steps):
    pass


def assert_same_run(first, second):
    arrays, expected = (safetensors.numpy.load_file(job.folder / CHECKPOINT) for job in (first, second))
    assert {name: (one.shape, one.dtype) for name, one in arrays.items()} == {
        name: (one.shape, one.dtype) for name, one in expected.items()
    }
    for name, array in arrays.items():
        np.testing.assert_allclose(array, expected[name], rtol=1e-3, atol=1e-4, err_msg=name)
    record, wanted = read_record(first.folder), read_record(second.folder)
    assert (record.steps, list(record.components)) == (wanted.steps, list(wanted.components))
    assert record.final == pytest.approx(wanted.final, abs=1e-4)
    for name, values in (wanted.components | wanted.measures).items():
        np.testing.assert_allclose((record.components | record.measures)[name], values, atol=1e-4)


def test_a_generation_is_one_program_in_which_rewards_fail_alone(generation, job):
    batcher, folder, failures = generation
    assert [program.width for program in batcher.programs] == [7]
    assert [name for name, failure in failures.items() if failure is None] == SOUND
    assert "line 2" in str(failures["faulty"])
    assert all(isinstance(failures[name], RewardError) for name in ("infinite", "untraceable"))
    assert {name: list(read_record(job(folder, name).folder).components) for name in SOUND} == {
        "history": ["0", "moved"],
        "whole": ["reward"],
        "plain": ["potential"],
        "patch": ["team_progress"],
        "none": [],
    }


def test_a_batched_run_is_the_run_alone_and_can_go_on_alone(generation, job, tmp_path):
    shutil.copytree(generation[1], tmp_path / "batched")
    for share in (0.5, 1.0):
        batched, alone = (job(tmp_path / folder, "history", share=share) for folder in ("batched", "alone"))
        assert train([batched, alone], ignore) == [None, None]
        assert_same_run(batched, alone)


def test_a_narrower_field_with_more_seeds_needs_no_new_program(generation, job, tmp_path):
    batcher, folder, _ = generation
    shutil.copytree(folder, tmp_path / "raced")
    field, steps = [(name, seed) for name in ("history", "patch") for seed in (0, 1, 2)], []
    raced, fresh = ([job(tmp_path / place, *one) for one in field] for place in ("raced", "fresh"))
    assert not any(batcher.train(raced, steps.append).values())
    assert steps == [4 * 80, 4 * 80, 6 * 80, 6 * 80]
    batcher.train(fresh[::-1], ignore)
    assert len(batcher.programs) == 1
    for pair in zip(raced, fresh, strict=True):
        assert_same_run(*pair)


def test_states_leave_the_device_only_for_checkpoints(generation, job, tmp_path, monkeypatch):
    fetched, rows = [], batches.rows
    monkeypatch.setattr(batches, "rows", lambda tree: fetched.append(type(tree).__name__) or rows(tree))
    generation[0].train([job(tmp_path, name) for name in SOUND], ignore)
    assert fetched == ["Point"] * 5 + ["State"]


def test_a_batch_splits_to_fit_a_limit_and_halves_when_memory_runs_out(generation, job, tmp_path, monkeypatch):
    (wide,) = generation[0].programs
    split, whole = ([job(tmp_path / place, "patch", seed) for seed in range(4)] for place in ("split", "whole"))
    generation[0].train(whole, ignore)
    batcher, reach, steps = Batcher(256, 0.4 * wide.bytes_needed(2) / 1e9), batches._reach, []
    batcher.programs.append(wide)

    def crowded(population, states, members, job, point):
        if population.width > 1 and point == 3:
            jnp.zeros(2**60, jnp.uint8).block_until_ready()
        return reach(population, states, members, job, point)

    monkeypatch.setattr(batches, "_reach", crowded)
    assert not any(batcher.train(split, steps.append).values())
    assert [program.width for program in batcher.programs] == [7, 2, 1]
    assert sum(steps) == 4 * 320
    for pair in zip(split, whole, strict=True):
        assert_same_run(*pair)

    with Runner(Resources(batched=True, largest_batch=1, batch_gigabytes=1e-6), Console(quiet=True)) as runner:
        runner._batcher.programs.extend(batcher.programs)
        with pytest.raises(rs.RewardsmithError, match=r"one run needs .* GB"):
            runner.run([replace(split[0], folder=tmp_path / "too large")], "")


def test_workers_keep_off_the_gpu(monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cuda")
    pool, _ = workers.start(1)
    with pool:
        assert pool.submit(lambda: __import__("jax").default_backend()).result() == "cpu"


def test_this_process_caches_compiled_code_unless_the_user_chose_a_cache(tmp_path):
    script = f"""
import jax
from rewardsmith.training.workers import cache_compiled_code
jax.jit(abs)(1)
jax.config.update("jax_compilation_cache_dir", {str(tmp_path / "own")!r})
cache_compiled_code()
assert jax.config.jax_compilation_cache_dir.endswith("own")
assert jax.config.jax_persistent_cache_min_compile_time_secs == 1
jax.config.update("jax_compilation_cache_dir", None)
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
cache_compiled_code()
jax.jit(jax.numpy.sin)(1.0)
"""
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    subprocess.run([sys.executable, "-c", script], env=environment | {"HOME": str(tmp_path)}, check=True)
    assert list(tmp_path.glob("**/rewardsmith/jax/jit_sin*"))
