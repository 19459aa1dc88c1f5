import json
import shutil
from types import SimpleNamespace

import pytest
from PIL import Image

from agent_runner.report import pictures
from agent_runner.review.page import write_page
from agent_runner.review.reviewing import apply
from agent_runner.review.suggestions import Suggestion
from qagym.errors import QagymError
from qagym.tasks import Content
from qagym.tasks.album import LabelledPhoto, Labelling
from qagym.tasks.changes import Change
from qagym.tasks.data import TrueObject
from tests.agent_runner.command import lines_of, qagym, write_lines
from tests.agent_runner.fake_endpoint import FakeEndpoint, completion
from tests.agent_runner.review import drawn
from tests.agent_runner.review.drawn import FIRST, LABELS, MARKUP, SECOND, THIRD, TRUTH, boxes_in
from tests.browser import browser, page  # noqa: F401

# ruff: noqa: F811


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A finished review, not to be changed. It is given relative paths, and applied from elsewhere."""
    folder = tmp_path_factory.mktemp("review")
    dataset, agent = drawn.write(folder)
    done = qagym("review", "labels.json?images=photos", "--agent", agent, "--out", "out", cwd=folder)
    return SimpleNamespace(folder=folder, dataset=dataset, agent=agent, done=done)


@pytest.fixture
def out(made, tmp_path):
    return shutil.copytree(made.folder / "out", tmp_path / "out")


def suggestions(out):
    return [json.loads(line) for line in (out / "suggestions.jsonl").read_text().splitlines()]


def saved(path, lines, **changes):
    path.write_text("".join(json.dumps(line | changes) + "\n" for line in lines))
    return path


def opened(page, path):
    page.goto(path.as_uri())
    page.locator("#before svg").wait_for()


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def counts(page):
    return page.locator("#counts dd").all_text_contents()


def save(page, path):
    with page.expect_download() as download:
        press(page, "s")
    download.value.save_as(path)
    return path


def test_it_suggests_the_likeliest_first_and_shows_no_score(made, out):
    found = suggestions(out)
    assert [(one["kind"], one["file_name"]) for one in found] == [
        ("relabel", FIRST),
        ("move", SECOND),
        ("remove", THIRD),
        ("add", SECOND),
    ]
    assert found[1]["before"] == {"class": "dog", "bbox": [65, 70, 90, 90]}
    assert found[1]["after"] == {"class": "dog", "bbox": [40, 60, 90, 90]}
    assert "4 suggestions from 3 photos" in made.done.stdout
    assert not {"score", "harm", "unfinished"} & set((made.done.stdout + made.done.stderr).lower().split())
    assert not (out / "report.html").exists()


def test_a_person_decides_by_keyboard_saves_and_gets_a_corrected_copy(page, made, out, tmp_path):
    opened(page, shutil.copy(out / "review.html", tmp_path / "alone.html"))
    assert counts(page) == ["0", "0", "4"]
    assert page.inner_text("#what") == f"Relabel dog as {MARKUP}"
    assert FIRST in page.inner_text("#facts")
    assert page.locator("#after .current text").text_content() == MARKUP
    assert page.get_attribute("#before image", "href").startswith("data:image/jpeg")
    press(page, "a r a")
    page.reload()
    page.locator("#what", has_text="Add cat").wait_for()
    assert counts(page) == ["2", "1", "1"]
    press(page, "u")
    assert (page.inner_text("#what"), page.inner_text("#verdict")) == ("Remove cat", "Undecided")
    press(page, "ArrowRight a")
    choices = save(page, tmp_path / "choices.jsonl")
    assert page.locator("img, #facts b").count() == 0
    assert {url.partition(":")[0] for url in page.requested} <= {"file", "data", "blob"}

    done = qagym("review", made.dataset, "--agent", made.agent, "--out", out, "--apply", choices)
    assert "2 accepted, 1 rejected, 1 undecided" in done.stdout
    assert str(copy := out / "corrected" / "labels.json") in done.stdout
    assert boxes_in(copy) == LABELS | {FIRST: TRUTH[FIRST], SECOND: [*LABELS[SECOND], TRUTH[SECOND][1]]}
    assert boxes_in(made.folder / "labels.json") == LABELS

    page.evaluate("localStorage.clear()")
    opened(page, out / "review.html")
    apply(None, out, [save(page, tmp_path / "none.jsonl")], None)
    assert copy.read_bytes() == (made.folder / "labels.json").read_bytes()
    page.set_input_files("#file", choices)
    page.get_by_text("Took 3 choices").wait_for()
    assert counts(page) == ["2", "1", "1"]


def test_an_edited_or_filtered_file_is_applied_as_it_reads(out, tmp_path):
    found = suggestions(out)
    apply(None, out, [saved(tmp_path / "all", found, accepted=True)], None)
    assert boxes_in(out / "corrected" / "labels.json") == TRUTH
    own = saved(tmp_path / "own", found[1:2], accepted=1.0, source_id=2, after={"class": "cat", "bbox": [1, 2, 3, 4]})
    refused = saved(tmp_path / "refused", found, accepted="no")
    apply(None, out, [tmp_path / "all", refused, own, out / "suggestions.jsonl"], tmp_path / "to")
    assert boxes_in(tmp_path / "to" / "labels.json") == LABELS | {SECOND: [("cat", 1, 2, 3, 4)]}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"review": "abc"}, "line 1.*another review, .abc."),
        ({"accepted": "maybe"}, "accepted is .maybe."),
        ({"after": {"class": "cat"}}, "after is .*bbox"),
        ({"after": {"class": "cat", "bbox": [0, 0, 1e999, 5]}}, "after is .*bbox"),
        ({"after": {"class": "cat", "bbox": [390, 0, 50, 5]}}, "inside the photo"),
        ({"file_name": None}, "file_name is"),
    ],
)
def test_a_bad_choice_is_refused_by_name_and_nothing_is_written(out, tmp_path, changes, words):
    with pytest.raises(QagymError, match=words):
        apply(None, out, [saved(tmp_path / "bad", suggestions(out)[:1], **{"accepted": True} | changes)], None)
    assert not (out / "corrected").exists()


def test_labels_may_move_but_not_change(made, out, tmp_path):
    moved, choices = tmp_path / "moved.json", [saved(tmp_path / "choices", suggestions(out)[:1], accepted=True)]
    moved.write_text(json.dumps(drawn.coco(LABELS | {THIRD: TRUTH[THIRD]})))
    with pytest.raises(QagymError, match=f"1 photo changed.*{THIRD}"):
        apply(str(moved), out, choices, None)
    moved.write_text(json.dumps(drawn.coco(LABELS), indent=1))
    apply(str(moved), out, choices, None)
    assert boxes_in(out / "corrected" / "moved.json")[FIRST] == TRUTH[FIRST]


def test_it_resumes_with_the_same_suggestions_and_keeps_a_file_that_was_edited(made, out):
    whole = suggestions(out)
    write_lines(out, lines_of(out)[:1])
    edited = saved(out / "suggestions.jsonl", whole, accepted=True).read_text()
    assert "1 of 3 graded already" in qagym("review", made.dataset, "--agent", made.agent, "--out", out).stderr
    assert suggestions(out) == whole
    assert (out / "suggestions-edited-1.jsonl").read_text() == edited


def test_a_model_stops_at_its_limit_with_suggestions_so_far_and_is_never_asked_twice(made, tmp_path):
    flags = made.dataset, "--agent", "llm", "--out", tmp_path, "--concurrency", 1, "--repeats", 2, "--llm-retries", 0
    said = json.dumps({"action_type": "remove_annotation", "annotation_id": 0}) + '\n{"action_type": "submit"}'
    with FakeEndpoint(script=lambda _: completion({"content": said}, prompt_tokens=2000), problems=0) as endpoint:
        stopped = qagym("review", *flags, "--max-total-tokens", 3000, variables=endpoint.variables, code=3)
        assert "unfinished" in stopped.stderr
        early = {one["id"] for one in suggestions(tmp_path)}
        assert "tokens in all" in qagym("review", *flags, variables=endpoint.variables).stderr
        assert sum("image_url" in json.dumps(body) for _, body in endpoint.requests) == 6  # one other tests its sight
    assert set() < early < {one["id"] for one in suggestions(tmp_path)}
    assert {(one["kind"], one["votes"], one["confidence"]) for one in suggestions(tmp_path)} == {("remove", 2, None)}


def test_a_review_is_never_written_among_its_labels(made, tmp_path):
    inside = made.folder / "photos" / "out"
    (folder := tmp_path / "set").mkdir()
    shutil.copy(made.folder / "labels.json", folder)
    done = qagym("review", f"{folder}?images={inside.parent}", "--agent", made.agent, "--out", inside, code=2)
    assert "never changed" in done.stderr
    assert not inside.exists()


def test_thousands_of_suggestions_draw_a_page_of_rows_and_a_small_box_keeps_its_pixels(page, tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "PAGE_BYTES", 0)
    Image.new("RGB", (2600, 1950), "teal").save(tmp_path / "large.png")
    album = SimpleNamespace(name=str, content=lambda _: Content("image/png", (tmp_path / "large.png").read_bytes()))
    photo, small = LabelledPhoto("1", "large.png", 2600, 1950, Labelling([])), TrueObject("ant", 2590, 5, 8, 8)
    found = [Suggestion(0, photo, Change(None, small._replace(class_label=f"ant {n}")), 1, {0: 1}) for n in range(5000)]
    found[0].rivals = found[1:2]
    write_page(tmp_path, album, found, {"review": "many", "dataset": "ants", "agent": "a", "command": ""})
    opened(page, tmp_path / "review.html")
    close = page.locator("#after image").last.get_attribute("href")
    assert Image.open(tmp_path / close).size == (85, 64)
    assert page.evaluate("url => Object.assign(new Image(), {src: url}).decode().then(() => true)", close)
    assert page.locator("#after .current rect").bounding_box()["width"] > 40
    press(page, "a n")
    assert (counts(page), page.inner_text("#what")) == (["1", "1", "4,998"], "Add ant 2")
    page.fill("#place", "4000")
    press(page, "Enter r")
    assert (counts(page), page.inner_text("#what")) == (["1", "2", "4,997"], "Add ant 4000")
    assert page.locator("#rows li").count() == 50


def test_a_reviewer_that_always_crashes_is_an_error_and_leaves_the_folder_to_a_mended_one(made, tmp_path):
    (tmp_path / "bad.py").write_text("class Bad:\n    def select_action(self, seen):\n        return seen['box']\n")
    review = ("review", made.dataset, "--out", tmp_path / "out", "--agent")
    done = qagym(*review, f"{tmp_path}/bad.py:Bad", code=2)
    assert "KeyError" in done.stderr and "finished no photo" in done.stderr and not done.stdout
    assert "4 suggestions" in qagym(*review, made.agent).stdout


def test_a_run_is_not_taken_for_a_review_nor_a_review_for_training_data(made, out, run_copy):
    assert "not a review" in qagym("review", made.dataset, "--agent", made.agent, "--out", run_copy, code=2).stderr
    assert "is for questions" in qagym("review", made.dataset, "--agent", "answers:a", "--out", out, code=2).stderr
    assert "rewards mean nothing" in qagym("export", out, "--format", "csv").stderr
    assert "not a scored run" in qagym("run", "--dataset", made.dataset, "--out", out, code=2).stderr


@pytest.mark.parametrize("command", ["compare", "grade", "merge"])
def test_a_review_is_refused_by_what_goes_by_scores(made, out, command, tmp_path):
    more = [made.folder / "out"] if command == "compare" else ["--out", tmp_path / "new"]
    assert "is a review, which has no key" in qagym(command, out, *more, code=2).stderr
    assert not (tmp_path / "new").exists()
