import socket

import pytest
from chat_server import ChatServer

import rewardsmith as rs
from rewardsmith.labeling.instructions import draft_instructions, read_instructions
from rewardsmith.llm import open_llm

TASK = "filmed_envs:Slider"


def test_the_simulated_teacher_gives_a_proxy(pool):
    options = {"teacher": "simulated", "pairs": 40, "error_rate": 0, "task": TASK}
    result = rs.label(pool.folder, **options)
    assert result.figures["labels"] == 40
    assert result.figures["held_out_accuracy"] > 0.7
    assert pool.store.facts() == {"teacher": "simulated", "error_rate": "0"}


def test_running_again_repeats_nothing(pool):
    for pairs in (4, 4, 6, 2):
        before = pool.store.pairs()
        rs.label(pool.folder, teacher="simulated", pairs=pairs, task=TASK)
        assert pool.store.pairs()[: len(before)] == before
        assert len(pool.store.labelled()) == max(pairs, len(before))


def test_the_model_labels_only_what_is_queued_and_keeps_to_its_goal(pool, monkeypatch):
    pool.store.queue([(0, 1), (2, 3)])
    pool.store.note({"queued_only": "1", "goal": "slide to the right"})
    options = {"teacher": "model", "llm": "openai:judge", "task": TASK}
    with ChatServer(lambda body: "A") as server:
        server.serve_clients(monkeypatch)
        with pytest.raises(rs.RewardsmithError, match="cap of 1"):
            rs.label(pool.folder, max_calls=1, **options)
        rs.label(pool.folder, **options)
    assert len(server.requests) == 4
    assert "slide to the right" in str(server.requests[0])
    assert [pair.source for pair in pool.store.pairs()] == ["model", "model"]
    with pytest.raises(rs.RewardsmithError, match="are for the goal 'slide to the right'"):
        rs.label(pool.folder, goal="slide to the left", **options)


def test_pairs_go_out_as_csv_and_come_back_labelled(command, pool, tmp_path):
    file, start = tmp_path / "pairs.csv", ["label", pool.folder, "--task", TASK]
    assert command(*start, "--pairs", 3, "--write-csv", file).returncode == 0
    file.write_text(file.read_text().replace(",\n", ",right\n", 2))
    assert "would be lost" in command(*start, "--write-csv", file).stderr
    assert "labels: 2" in command(*start, "--csv", file).stdout
    assert [pair.choice for pair in pool.store.pairs()] == ["right", "right", None]


def test_the_model_drafts_instructions_once(pool, monkeypatch):
    assert "go right" in read_instructions(pool.folder, "go right")
    with ChatServer(lambda body: "<b>Watch</b> the bar.") as server:
        server.serve_clients(monkeypatch)
        llm = open_llm("openai:writer", pool.folder / "replies")
        draft_instructions(pool.folder, llm, pool.clips.task, "go right")
        assert read_instructions(pool.folder, None) == "<b>Watch</b> the bar."
        (pool.folder / "instructions.txt").write_text("Mine.")
        draft_instructions(pool.folder, llm, pool.clips.task, "go left")
    assert read_instructions(pool.folder, None) == "Mine."
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "name the task yourself"),
        (["--task", "CartPole-v1"], "the data has"),
        (["--teacher", "simulate"], "did you mean 'simulated'"),
        (["--task", TASK, "--teacher", "model"], "--goal"),
        (["--task", TASK, "--llm", "openai:writer"], "--goal"),
        (["--pairs", 0], "--pairs must be"),
        (["--error-rate", 10], "from 0 to 0.5"),
        (["--teacher", "simulated", "--csv", "labels.csv"], "ask no teacher"),
    ],
)
def test_bad_options_are_refused(command, pool, options, message):
    result = command("label", pool.folder, *options)
    assert result.returncode == 2
    assert message in result.stderr
    assert not pool.store.pairs()


def test_a_port_in_use_is_refused(data):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(rs.RewardsmithError, match="another --port"):
        rs.label(data, task=TASK, port=taken.getsockname()[1])


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [(TASK, {"seeded": False}, "ends differently"), ("toy_envs:Corridor", {}, "cannot draw")],
)
def test_clips_that_cannot_be_shown_are_refused_before_the_page_opens(tmp_path, task, settings, message):
    rs.collect(task, "random", out=tmp_path, episodes=3, settings={"snapshots": 1, **settings}, quiet=True)
    with pytest.raises(rs.RewardsmithError, match=message):
        rs.label(tmp_path, task=task)
