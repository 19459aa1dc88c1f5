"""Albums through real services."""

import random

import pytest
from PIL import Image

from qagym import limits
from qagym.client import SyncEnvClient
from qagym.datasets import load
from qagym.tasks import get_task
from tests import needs
from tests.agent_runner.command import lines_of, qagym, tasks_of
from tests.datasets import box_files as files
from tests.datasets.albums.photo_files import labelled, photos_in, saved, scene, under
from tests.env_service.openenv.fronts import Front

ORACLE = """
from qagym.datasets import load
from qagym.tasks.annotation.baseline import edits

album = load({source!r}, lambda warning: None).album
KEYS = {{album.name(position): photo for position, photo in enumerate(album.photos)}}


class Oracle:
    def select_action(self, observation):
        if observation["step_count"] == 0:
            photo = KEYS[observation["photo"]]
            sides = (photo.width, photo.height) * 2
            wanted = [(box[0], [n / side for n, side in zip(box[1:], sides)]) for box in set(photo.reference.objects)]
            self.plan = list(edits(0, observation["annotations"], wanted))
        return self.plan.pop(0) if self.plan else {{"action_type": "submit"}}
"""


@pytest.mark.long
def test_an_oracle_mends_74_real_reviews_within_the_steps(tmp_path):
    source = f"{needs.shared_data('photos/blood-voc')}?reference={needs.shared_data('photos/blood-yolo')}"
    (tmp_path / "oracle.py").write_text(ORACLE.format(source=source))
    done = qagym("run", "--dataset", source, "--agent", f"{tmp_path}/oracle.py:Oracle", "--out", tmp_path / "run")
    ((name, task),) = tasks_of(tmp_path / "run").items()
    print({key: task[key] for key in ("initial_quality", "final_quality")})
    assert (name, task["graded"], task["problems"], task["out_of_steps"]) == ("photo_review", 74, 74, 0)
    assert task["initial_quality"] < 0.7
    assert task["final_quality"] >= 0.99
    assert "largest" not in done.stderr


def test_a_run_names_what_it_finds_out_only_while_playing(tmp_path):
    photos = labelled("a", "broken", "gone", "turned", boxes=[("cat", n, n, 30, 40) for n in range(13)])
    odd = {"broken.jpg": scene(1)[:-200], "turned.jpg": scene(2, orientation=6)}
    files.save(tmp_path / "set", files.coco(photos) | photos_in("", photos[:1]) | odd)
    done = qagym("run", "photo_review", "--dataset", tmp_path / "set", "--out", tmp_path / "run")
    assert "Photos that are missing left out: 1 (gone.jpg)" in done.stderr
    assert "largest" not in done.stderr
    unusable, rotation = tasks_of(tmp_path / "run")["photo_review"]["remarks"][-2:]
    assert unusable.startswith("In 1 episode the photo could not be used, and the next one stood in (broken.jpg: it is")
    assert "turned.jpg: labels turned upright" in rotation
    assert unusable in done.stderr
    assert [line["tags"]["file"] for line in lines_of(tmp_path / "run")] == ["a.jpg", "turned.jpg", "turned.jpg"]


def test_a_setting_that_the_data_set_refuses_is_one_error_and_leaves_no_run(tmp_path):
    photos = labelled("a", "b")
    for name in ("old", "new"):
        files.save(tmp_path / name, files.coco(photos) | photos_in("", photos))
    run = ("run", "--dataset", f"{tmp_path}/old?reference={tmp_path}/new", "--out", tmp_path / "run")
    said = qagym(*run, "--set", "flaw_rate=0.1", code=2).stderr
    assert said.count("flaw_rate cannot be set with a reference") == 1 and not (tmp_path / "run").exists()
    qagym(*run, "--set", "step_rewards=false")
    assert tasks_of(tmp_path / "run")["photo_review"]["graded"] == 2


def test_a_task_says_so_if_it_leaves_the_reference_or_the_corpus_unused(tmp_path):
    for name in ("old", "new"):
        files.save(tmp_path / name, files.coco(photos := labelled("a", "b")) | photos_in("", photos))
    files.save(tmp_path, {"quiz.csv": "question,answer\nWho?,Ada\n", "docs/ada.md": "It was Ada."})
    for task, plain, more, words in (
        ("fix_bboxes", "old", "?reference=new", "fix_bboxes leaves the reference unused"),
        ("text_qa", "quiz.csv", "?corpus=docs", "text_qa shows nothing of the corpus"),
    ):
        assert not get_task(task).caveat(load(tmp_path / plain))
        assert words in qagym("run", task, "--dataset", plain + more, cwd=tmp_path).stderr


def test_a_served_folder_gives_a_photo_that_is_larger_than_a_message(tmp_path):
    noise = saved(
        Image.frombytes("RGB", (1300, 1300), random.Random(0).randbytes(3 * 1300**2)), "PNG", compress_level=0
    )
    assert len(noise) > limits.MESSAGE_BYTES
    files.save(tmp_path, under("pets", files.coco(labelled("a", size=(1300, 1300))) | {"images/a.png": noise}))
    with Front("--data-dir", tmp_path) as front, SyncEnvClient(front.address) as client:
        episode = client.reset("photo_review", dataset="pets", index=0)
        assert episode.observation["photo"] == load(tmp_path / "pets").album.name(0)
        assert episode.content(episode.observation["photo"]) == ("image/png", noise)
        assert front.get(front.reset(task="photo_review", dataset="pets")["metadata"]["image_url"]) == (200, noise)
