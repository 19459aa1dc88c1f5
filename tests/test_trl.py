import gc
import inspect
import warnings
from dataclasses import replace

import pytest

from qagym.errors import InvalidInput, Unavailable
from qagym.problems import FewProblemsWarning, UndividedWarning
from qagym.tasks import all_tasks, get_task
from qagym.trl import environment_class, environment_rows, prompt_rows
from tests.services import env_service, metric, until


def begun(task, **row):
    rollout = environment_class(task)()
    rollout.reset(**row)
    return rollout


@pytest.mark.parametrize("task", all_tasks())
def test_the_public_methods_are_the_actions_and_nothing_else(task):
    public = {name for name in dir(environment_class(task)()) if not name.startswith("_")}
    assert public == {"reset", "get_reward", *(kind.name for kind in get_task(task).action_types)}


def test_a_tool_shows_its_fields():
    tool = environment_class("fix_bboxes")().add_annotation
    assert str(inspect.signature(tool)) == "(new_bbox: list[float], new_class: str, scene_id: int = None)"
    assert "Args:\n    new_bbox: [x, y, w, h]" in tool.__doc__


def test_equal_seeds_give_a_group_one_problem_whatever_each_object_played_before():
    factory = environment_class("fix_classes")
    group = [factory() for _ in range(3)]
    others = {rollout.reset(seed=seed) for seed, rollout in enumerate(group)}
    group[0].remove_annotation(0)
    group[1].submit()
    prompts = {rollout.reset(seed=9, prompt=[], another_column=1) for rollout in group}
    assert (len(others), len(prompts), prompts & others) == (3, 1, set())
    assert [rollout.get_reward() for rollout in group] == [0, 0, 0]
    assert environment_class("fix_classes", split="test")().reset(seed=9) not in prompts


def test_a_row_that_names_no_problem_is_refused():
    with pytest.raises(InvalidInput, match="no seed or index, only prompt"):
        begun("text_qa", prompt=[])


def test_only_the_first_answer_counts_and_the_model_is_not_told_how_it_did():
    right, wrong = begun("text_qa", index=0), begun("text_qa", index=0)
    assert right.answer("Oslo") == wrong.answer("Bergen") == wrong.answer("Oslo") == right.answer("Oslo")
    assert [right.get_reward(), right.get_reward(), wrong.get_reward()] == [1, 1, -0.1]


def test_silence_a_malformed_call_and_a_padded_answer_earn_what_a_wrong_answer_does():
    silent, malformed, padded = (begun("text_qa", index=0) for _ in range(3))
    assert "gives no answer" in malformed.answer(text="Oslo")
    malformed.answer("Oslo")
    padded.answer("I believe that the capital of Norway would be Oslo")
    assert [rollout.get_reward() for rollout in (silent, malformed, padded)] == [-0.1] * 3
    silent.answer("Oslo")
    assert silent.get_reward() == -0.1


def test_damage_is_paid_for_whether_or_not_it_is_submitted():
    submitted, left = begun("fix_bboxes", seed=0), begun("fix_bboxes", seed=0)
    for rollout in (submitted, left):
        for number in range(4):
            rollout.remove_annotation(annotation_id=number)
    submitted.submit()
    assert submitted.get_reward() == left.get_reward() < 0


def test_a_tool_replies_with_the_annotations_and_not_the_description_again():
    rollout = begun("fix_bboxes", seed=0)
    told = rollout.adjust_bbox(0, [0.1, 0.2, 0.3, 0.4])
    assert "[0.1, 0.2, 0.3, 0.4]" in told and "description is unchanged" in told and told.endswith("1 of 15.")
    assert "there is no annotation 99" in rollout.remove_annotation(99)


def test_a_row_with_no_system_message_is_told_to_use_the_tools():
    assert environment_class("text_qa")().reset(index=0, prompt=[]).endswith("Act only by calling a tool: answer.")


def test_an_action_that_would_hide_one_of_trls_methods_is_refused(monkeypatch):
    task = get_task("fix_bboxes")
    monkeypatch.setattr(task, "action_types", [replace(task.action_types[-1], name="reset")])
    with pytest.raises(InvalidInput, match="reserves reset"):
        environment_class("fix_bboxes")


async def test_rollouts_that_are_never_closed_leave_nothing_at_the_service():
    with env_service() as service:
        factory = environment_class("fix_bboxes", address=service.address)
        group = [factory() for _ in range(8)]
        for seed in range(5):
            assert all(rollout.reset(seed=seed) for rollout in group)
        await until(lambda: metric(service, "qagym_env_open_episodes") == 8)
        assert [rollout.get_reward() for rollout in group] == [0] * 8
        await until(lambda: metric(service, "qagym_env_open_episodes") == 0)
        del factory, group
        gc.collect()
        await until(lambda: metric(service, "qagym_env_sessions") == 0)


def test_an_outage_stops_the_training_and_is_never_a_reward():
    with env_service() as service:
        rollout = environment_class("text_qa", address=service.address, patience=0)()
        rollout.reset(seed=0)
    with pytest.raises(Unavailable):
        rollout.answer("Oslo")  # TRL catches this one
    with pytest.raises(Unavailable):
        rollout.get_reward()


@pytest.mark.parametrize("rows", [environment_rows, prompt_rows])
def test_rows_warn_the_callers_line_of_an_undivided_list_and_of_one_that_they_repeat(rows, tmp_path):
    (quiz := tmp_path / "quiz.csv").write_text("question,answer\nOne?,1\nTwo?,2\n")
    with warnings.catch_warnings(action="always", record=True) as caught:
        assert len(rows("text_qa", [0, 1, 1, 0], dataset=quiz, split="test")) == 4 and not caught
        assert len(rows("text_qa", iter([0, 2]), dataset=quiz)) == 2
    assert [(one.category, one.filename) for one in caught] == [
        (UndividedWarning, __file__),
        (FewProblemsWarning, __file__),
    ]
    assert "only 2 problems in the train split, so these 2 indexes name only 1" in str(caught[1].message)
