import pytest

import rewardsmith as rs
from rewardsmith.search.prompts import render


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("REWARDSMITH_PROMPTS", str(tmp_path))
    return tmp_path


def test_a_template_saved_on_windows_replaces_the_packaged_one(folder):
    (folder / "PATCH.JINJA").write_text("Café:\n{% include '_goal.jinja' %}\n", "utf-8-sig", newline="\r\n")
    (folder / "_goal.jinja").write_text("{{ goal }}")
    (folder / "notes.txt").write_text("Not a template.")
    assert render("patch", goal="Win.") == "Café:\nWin."


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("patch.jinja.txt", b"a", "did you mean 'patch.jinja'"),
        ("pach.jinja", b"a", "did you mean 'patch.jinja'"),
        ("patch.jinja", "café".encode("cp1252"), "save it as UTF-8"),
        ("patch.jinja", b"", "gives no text"),
        ("patch.jinja", b"a\n{% if %}", "line 2"),
        ("patch.jinja", b"a\n\n{{ 1 / 0 }}", "line 3.*division"),
    ],
)
def test_a_bad_template_is_named(folder, name, content, message):
    (folder / name).write_bytes(content)
    with pytest.raises(rs.RewardsmithError, match=message):
        render("patch")


def test_a_missing_folder_is_named(folder):
    folder.rmdir()
    with pytest.raises(rs.RewardsmithError, match="REWARDSMITH_PROMPTS must name a folder"):
        render("patch")
