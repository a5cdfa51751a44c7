import numpy as np

from rewardsmith.preferences.checking import EPISODES, Checker, Lesson
from rewardsmith.preferences.proxy import RECIPE, STATES_DRAWN


def test_a_policy_is_played_once_though_another_check_wants_it(make_clips, tmp_path, monkeypatch):
    monkeypatch.setattr(Checker, "_fitted", lambda *_: None)
    checker = Checker(Lesson(make_clips([0], [3]), []), tmp_path, None, 0, {})

    def staying_at(place):
        return lambda: make_clips([place] * EPISODES, [3] * EPISODES).episodes

    checker.check("a stage", "two", {"a": staying_at(1), "b": staying_at(2)})
    clips = checker.check("a stage", "three", {"c": staying_at(3), "b": staying_at(9), "a": staying_at(9)})
    assert [np.unique(one.obs).tolist() for one in clips] == [[3], [2], [1]]


def test_draws_go_on_from_where_an_earlier_fit_left_them(make_clips):
    fitted, resumed = (make_clips([0], [1000]) for _ in range(2))
    for clips in (fitted, resumed):
        clips.episodes[0].obs[:, 0] = np.arange(1001)
    rows = np.zeros(2 * RECIPE.batch, int)
    for _ in range(RECIPE.steps):
        fitted.windows(rows, RECIPE.window)
    resumed.draw_from(STATES_DRAWN)
    np.testing.assert_array_equal(*(clips.windows(rows, RECIPE.window)[0] for clips in (fitted, resumed)))
