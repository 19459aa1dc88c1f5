import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qagym import limits
from qagym.errors import InvalidInput
from qagym.tasks import DEFAULT_TASKS, Episode, action_dict, get_task, to_action
from qagym.tasks.start import make_start
from tests.services import played

BOXES = get_task("fix_bboxes")


@pytest.mark.parametrize("name", DEFAULT_TASKS)
def test_an_action_survives_being_a_dict(name):
    task = get_task(name)
    for action in played(name).trajectory.actions:
        assert task.action(action_dict(task.action_types, action)) == action


def test_takes_numpy_values_and_treats_none_as_absent():
    reply = {
        "action_type": "adjust_bbox",
        "annotation_id": np.int64(0),
        "new_bbox": np.full(4, 0.25),
        "new_class": None,
    }
    assert action_dict(BOXES.action_types, BOXES.action(reply)) == {
        "action_type": "adjust_bbox",
        "annotation_id": 0,
        "new_bbox": [0.25] * 4,
    }


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("submit", "a dict with an action_type"),
        ({}, "action_type is missing; use one of adjust_bbox"),
        ({"action_type": "submit", "reason": "done"}, "submit has no field 'reason'"),
        ({"action_type": "remove_annotation", "annotation_id": True}, "annotation_id has True"),
        ({"action_type": "remove_annotation", "annotation_id": 0.5}, "annotation_id has 0.5"),
        ({"action_type": "remove_annotation", "annotation_id": -1}, "out of range.*annotation_id"),
        ({"action_type": "add_annotation", "new_bbox": "0,0,1,1"}, "new_bbox is '0,0,1,1'"),
        ({"action_type": "add_annotation", "new_class": "x" * 70_000}, "the limit is 65536"),
    ],
)
def test_a_wrong_shape_is_refused_by_field(reply, words):
    with pytest.raises(InvalidInput, match=words):
        BOXES.action(reply)


TEXT = st.text(st.characters(), max_size=20) | st.sampled_from(["\ud800", "car", "\U0001f600" * 20_000])
SCALARS = st.none() | st.booleans() | st.integers() | st.just(10**5000) | st.floats() | TEXT | st.binary(max_size=9)
VALUES = SCALARS | st.lists(SCALARS, max_size=5)
FIELDS = st.sampled_from(["annotation_id", "new_bbox", "new_class", "scene_id", "answer"]) | TEXT
TYPES = st.sampled_from(["adjust_bbox", "change_class", "add_annotation", "remove_annotation", "answer"]) | VALUES
DICTS = st.builds(lambda kind, rest: {"action_type": kind, **rest}, TYPES, st.dictionaries(FIELDS, VALUES, max_size=2))


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    name=st.sampled_from(["text_qa", "fix_bboxes"]), replies=st.tuples(VALUES | DICTS).map(lambda one: lambda: one[0])
)
def test_any_reply_at_all_costs_one_step_and_raises_nothing(name, replies):
    episode = Episode.start(get_task(name), make_start(name))
    action = to_action(episode.task, replies())
    episode.step(action)
    assert episode.step_count == 1 and action.ByteSize() <= limits.ACTION_BYTES
