import warnings

import pytest
from gymnasium.utils.env_checker import check_env

from qagym.errors import DatasetError, InvalidInput
from tests import needs
from tests.services import env_service
from text_qa_env import TextQAEnv, run_automated_grading

QUIZ = needs.ROOT / "examples" / "quiz.csv"


def asked(env, resets, seed=None):
    return [env.reset(seed=None if turn else seed)[0]["question_id"] for turn in range(resets)]


@pytest.mark.parametrize(
    ("answer", "reward", "correct", "partial"),
    [
        ("oslo.", 1.0, True, False),
        ("The capital of Norway is Oslo", 0.5, False, True),
        ("Paris", -0.1, False, False),
        (None, -0.1, False, False),
    ],
)
def test_info_says_whether_the_answer_was_correct_and_not_what_it_is(answer, reward, correct, partial):
    env = TextQAEnv(difficulty="easy")
    env.reset(options={"index": 0})
    _, paid, terminated, truncated, info = env.step(answer)
    assert (paid, info["correct"], info["partial"], terminated or truncated) == (reward, correct, partial, True)
    assert "Oslo" not in str(info)
    assert env.step("Oslo")[4]["correct"] is False


def test_strict_gives_a_sentence_nothing():
    env = TextQAEnv(partial="strict")
    env.reset(options={"index": 0})
    assert env.step("I believe that the capital of Norway would be Oslo")[1] == -0.1


@pytest.mark.parametrize(
    ("difficulty", "ids"), [("easy", range(15)), ("medium", range(15, 25)), ("hard", range(25, 33)), ("all", range(33))]
)
def test_resets_walk_through_the_difficulty(difficulty, ids):
    assert sorted(asked(TextQAEnv(difficulty), len(ids))) == list(ids)


def test_max_questions_keeps_the_first_ones_here_and_at_a_service():
    assert set(asked(TextQAEnv("hard", max_questions=2), 9)) == {25, 26}
    with env_service("--dataset", f"quiz={QUIZ}") as service:
        for cap, count in ((3, 3), (1000, 5), (None, 5)):
            with TextQAEnv("external", "quiz", cap, address=service.address) as remote:
                walk = asked(remote, 12, seed=4)
            assert walk == asked(TextQAEnv("external", QUIZ, cap), 12, seed=4)
            assert set(walk) == set(range(count))

        class Agent:
            def select_action(self, observation):
                return "1907"

        report = run_automated_grading(Agent(), "external", external_dataset="quiz", address=service.address)
        assert report == run_automated_grading(Agent(), "external", external_dataset=QUIZ)
        assert report.accuracy == 0.2


@pytest.mark.parametrize("settings", [{}, {"external_dataset": QUIZ, "max_questions": 2}])
def test_it_passes_check_env_as_it_is_made(settings):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(TextQAEnv(**settings))


def test_real_chinese_questions_are_inside_the_space():
    env = TextQAEnv("external", needs.shared_data("squad/xquad.zh.json"))
    assert all(env.reset()[0] in env.observation_space for _ in range(1190))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"difficulty": "Easy"}, "use one of easy, medium, hard, all, external"),
        ({"difficulty": "external"}, "needs external_dataset"),
        ({"difficulty": "easy", "external_dataset": QUIZ}, "goes with difficulty='external'"),
        ({"max_questions": 0}, "max_questions is 0"),
        ({"dataset": QUIZ}, "use difficulty, external_dataset"),
        ({"external_dataset": "no-such-file.csv"}, "no-such-file.csv"),
    ],
)
def test_a_bad_argument_says_what_is_accepted(settings, message):
    with pytest.raises((InvalidInput, DatasetError), match=message):
        TextQAEnv(**settings)
