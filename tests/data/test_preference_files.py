import pytest

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.data.preference_files import LARGEST, import_csv, read_csv
from rewardsmith.data.preferences import Preferences

CLEAN = "left,right,choice\n0,1,left\n2,3,unsure\n"


@pytest.fixture
def file(tmp_path):
    def write(content):
        (path := tmp_path / "labels.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").strip(),
        "sep=;\n" + CLEAN.replace(",", ";") + ";;\n",
        "My labels\n\n" + CLEAN.replace(",", "\t"),
        'Choice , "Left", RIGHT,notes\n Left ,0.0,"1","two\nlines"\nCan\N{RIGHT SINGLE QUOTATION MARK}t tell,2,3\n',
        "left,right,choice,note\n0,1,left,café\n2,3,unsure,\n".encode("cp1252"),
        CLEAN + "# more\n4,5,\n" + CLEAN + "1,0,right\n",
    ],
)
def test_files_as_people_save_them_give_the_same_labels(file, text):
    assert [pair[1:] for pair in read_csv(file(text), 6)] == [(0, 1, "left", "csv"), (2, 3, "unsure", "csv")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "4,6,left", "line 4: expected a clip's number, from 0 to 5, not '6'"),
        (CLEAN + "-1,2,left", "line 4: expected"),
        (CLEAN + "#N/A,2,left", "line 4: expected"),
        (CLEAN + "1.000,2,left", "line 4: expected"),
        (CLEAN + "4,4,left", "line 4: clip 4 is compared with itself"),
        (CLEAN + "\n4,5,lefy", "line 5: unknown choice 'lefy'; did you mean 'left'"),
        (CLEAN + "4,5,1", "line 4: unknown choice"),
        (CLEAN + "1,0,left", "line 4: .* 'right' already.* line 2"),
        (CLEAN + '4,5,left,"note\n1,2,left\n', "line 4: .*quotes"),
        ("0,1,left\n", "names the columns"),
        ("left,right,choice,choice\n0,1,left,right", "line 1: there are two columns"),
        ("left,right,choice\n0,1,\n", "no row with a choice"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_bad_file_names_its_fault_and_adds_nothing(file, tmp_path, content, message):
    store = Preferences(tmp_path / "labels.sqlite")
    with pytest.raises(RewardsmithError, match=message):
        import_csv(file(content), 6, store)
    assert not store.pairs()


def test_a_file_over_the_limit_is_refused(file):
    with pytest.raises(RewardsmithError, match="larger than the limit"):
        read_csv(file(CLEAN + "\n" * LARGEST), 6)


def test_an_import_fills_waiting_pairs_repeats_nothing_and_overwrites_nothing(file, tmp_path):
    store = Preferences(tmp_path / "labels.sqlite")
    store.queue([(1, 0)])
    assert [import_csv(file(CLEAN), 6, store) for _ in range(2)] == [2, 0]
    with pytest.raises(RewardsmithError, match=r"line 3: the pair 0,1 has the label 'left' already"):
        import_csv(file("left,right,choice\n4,5,tie\n0,1,right\n"), 6, store)
    assert [pair[:4] for pair in store.pairs()] == [(1, 1, 0, "right"), (2, 2, 3, "unsure")]
