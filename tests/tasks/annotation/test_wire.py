from hypothesis import given, settings
from hypothesis import strategies as st

from qagym.tasks.annotation import wire
from qagym.v1.annotation_pb2 import Annotation, AnnotationChanges, AnnotationObservation, AnnotationProblem
from qagym.v1.episode_pb2 import Observation

fraction = st.floats(0, 1)
labels = st.text() | st.text(min_size=1, max_size=3).map(lambda text: text * 200)
rows = st.tuples(st.integers(0, 2**32 - 1), st.tuples(*[fraction] * 4, labels, st.integers(0, 15)))


def plain(box, **fields):
    return Annotation(bbox=box[:4], class_label=box[4], scene_id=box[5], **fields)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(rows, min_size=1, max_size=5))
def test_packed_annotations_equal_those_set_field_by_field(annotations):
    whole, problem, changes = AnnotationObservation(task_description="kept"), AnnotationProblem(), Observation()
    wire.write_annotations(whole, annotations)
    wire.write_truth(problem, [box for _, box in annotations])
    wire.write_change(changes, *annotations[0])

    expected = [plain(box, id=annotation_id) for annotation_id, box in annotations]
    assert whole == AnnotationObservation(task_description="kept", annotations=expected)
    assert problem == AnnotationProblem(truth=[plain(box) for _, box in annotations])
    assert changes == Observation(annotation_changes=AnnotationChanges(changed=expected[:1]))
