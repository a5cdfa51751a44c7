import subprocess
import sys

from rewardsmith.cli.options import settings


def test_help_does_not_import_jax():
    script = "import sys, rewardsmith.cli; assert 'jax' not in sys.modules; rewardsmith.cli.main()"
    assert (
        "design"
        in subprocess.run([sys.executable, "-c", script, "--help"], capture_output=True, text=True, check=True).stdout
    )


def test_set_takes_values_as_people_type_them():
    pairs = ["a=1e6", "b=False", "c=true", "d=64,64", "e=[[0, 0, 0.2]]", "f=relu", "g = 0.5", "h=x=y"]
    expected = {"a": 1e6, "b": False, "c": True, "d": [64, 64], "e": [[0, 0, 0.2]], "f": "relu", "g": 0.5, "h": "x=y"}
    assert settings(pairs) == expected


def test_control_characters_never_reach_the_terminal(command, tmp_path):
    (tmp_path / "task.toml").write_text('env = "CartPole-v1"\ndescription = "[red]a\\u001b]0;b"')
    assert "[red]a\\x1b]0;b" in command("tasks", tmp_path / "task.toml").stdout


def test_progress_messages_and_tables_are_plain_text(capsys):
    from rewardsmith.api.arms import console
    from rewardsmith.cli.output import show_table
    from rewardsmith.reporting.summary import Table

    console(quiet=False).print("[red]:smile: \x1b]0;a \u202e \udcff 奖励")
    show_table(Table(title="", columns=["a|b"], rows=[["c\nd\x1b"]]))
    printed = capsys.readouterr()
    assert printed.err == "[red]:smile: \\x1b]0;a \\u202e \\udcff 奖励\n"
    assert printed.out.split("\n")[-4:] == ["| a\\|b |", "| --- |", "| c d\\x1b |", ""]


def test_the_line_that_uses_an_export_runs_whatever_the_files_name(command, tmp_path):
    (tmp_path / "r.py").write_text("def reward(obs):\n    return 7")
    line = command("export", tmp_path / "r.py", "--out", tmp_path / "my reward-2.py").stdout.partition("To use it: ")[2]
    script = f"import gymnasium; env = gymnasium.make('CartPole-v1')\n{line}env.reset(); print(env.step(0)[1])"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "7.0\n"


def test_listings(command):
    assert "spread" in command("tasks").stdout
    assert "patches" in command("reproduce").stdout
