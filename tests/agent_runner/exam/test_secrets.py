"""No byte that a candidate gets holds a key, an id, the seed, a digest, a reward or an episode's score."""

import json
import pickle
import re
import subprocess
import sys

import pytest

from qagym.tasks import all_tasks
from qagym.tasks.search_qa.worlds import world_of
from qagym.v1.episode_pb2 import Action, Start
from tests import needs
from tests.agent_runner.command import BYTECODE
from tests.agent_runner.exam.exams import QUIZ, Exam, Grpc, Refused, quiz_in
from tests.agent_runner.llm_runs import environment
from tests.datasets.albums.photo_files import scene
from tests.env_service.openenv.fronts import with_word_task
from tests.services import env_service

MARK = "zqmark"
FRONTS = ("grpc", "http", "mcp")
OWN_PROBLEMS = [*all_tasks(), "word_guess"]
NEVER = re.compile(
    rb'"(reward|rewards|raw_score|seed|index|\w*digest|source_id|trajectory|feedback|tags|_meta)":(?!\{"io\.)'
)


def questions(folder):
    (folder / f"{MARK}-docs").mkdir()
    rows = ["id,question,answer,supporting,topic"]
    for at in range(3):
        passage = {"_id": f"{MARK}-passage-{at}", "title": f"Door {at}", "text": f"Door {at} has a secret code."}
        with (folder / f"{MARK}-docs" / "corpus.jsonl").open("a") as corpus:
            print(json.dumps(passage), file=corpus)
        rows.append(f"{MARK}-id-{at},What is the code of door {at}?,{MARK}key{at},{MARK}-passage-{at},{MARK}-topic")
    (folder / f"{MARK}.csv").write_text("\n".join(rows))
    return ["text_qa", "search_qa", "--dataset", f"{folder}/{MARK}.csv?corpus={folder}/{MARK}-docs/corpus.jsonl"]


def photos(folder):
    images = [{"id": f"{MARK}{at}", "file_name": f"{MARK}-{at}.jpg", "width": 400, "height": 300} for at in range(6)]
    boxes = [
        {
            "id": 10 * at + n,
            "image_id": image["id"],
            "category_id": 1 + n % 2,
            "bbox": [10 + 90 * n, 20 + 9 * at, 70, 80],
        }
        for at, image in enumerate(images)
        for n in range(4)
    ]
    for image in images:
        (folder / image["file_name"]).write_bytes(scene(image["id"], (400, 300)) + MARK.encode())
    classes = [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}]
    (folder / f"{MARK}.json").write_text(json.dumps({"images": images, "annotations": boxes, "categories": classes}))
    tasks = ("fix_bboxes", "fix_classes", "batch_audit", "photo_review")
    return [*tasks, "--dataset", f"{folder}/{MARK}.json?images={folder}", "--episodes", 2]


@pytest.mark.parametrize("problems", [lambda folder: [*OWN_PROBLEMS, "--episodes", 1], questions, photos])
@pytest.mark.peer
def test_no_secret_is_in_any_byte_over_any_front(problems, tmp_path):
    python, variables = needs.venv("mcp"), with_word_task(tmp_path)
    exam = Exam(tmp_path / "exam", *problems(tmp_path), "--attempts", 1, "--rate", 10_000, variables=variables)
    tokens = {front: exam.invite(front) for front in FRONTS}
    with exam.served(python=python):
        command = [sys.executable, "-m", "tests.agent_runner.exam.sealed", json.dumps(exam.ports), json.dumps(tokens)]
        done = subprocess.run(command, cwd=needs.ROOT, env=environment(variables | BYTECODE), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    heard, refusals, pictures = pickle.loads(done.stdout)

    manifest, lines = exam.paper.manifest, exam.lines("grpc-1")
    seed = manifest["settings"]["seed"]
    secrets = {str(seed), *exam.paper.digests, *(line["feedback"] for line in lines)}
    if manifest["dataset_digest"]:
        secrets |= {MARK, manifest["dataset_digest"]}
    rewards = (reward for line in lines for reward in line["trajectory"]["rewards"])
    figures = {figure for figure in (*rewards, *(line["score"] for line in lines)) if len(repr(figure)) > 10}
    secrets |= set(map(repr, figures))
    stored = b"".join(path.read_bytes() for path in (exam.path / "attempts" / "grpc-1").glob("*.json*"))
    assert NEVER.search(stored) and sum(secret.encode() in stored for secret in secrets) > len(exam.paper.digests) + 1
    binary = [
        Start(seed=seed).SerializeToString(),
        *(Action(confidence=one).SerializeToString()[2:] for one in figures),
    ]
    for reply in heard:
        assert not [secret for secret in (*map(str.encode, secrets), *binary) if secret in reply]
        assert not NEVER.search(reply) and not re.search(rb'"question_id":\d|"step_count":[^}]*"score"', reply)

    for front in FRONTS:  # the exams were played to their ends, to the same scores, and the meddling was refused
        assert [(line["score"], line["reason"]) for line in exam.lines(f"{front}-1")] == [
            (x["score"], x["reason"]) for x in lines
        ]
    assert all(line["trajectory"]["actions"] for line in lines)
    assert len(refusals) > 10 * len(lines)
    assert bool(pictures) == ("photo_review" in manifest["settings"]["tasks"])


def test_a_right_and_a_wrong_answer_get_the_same_reply(tmp_path):
    exam = Exam(tmp_path / "exam", "--dataset", quiz_in(tmp_path))
    with exam.served():
        http, by_grpc = exam.http("http"), Grpc(exam.address, exam.invite("grpc"))
        replies = {"http": set(), "mcp": set(), "grpc": set()}
        for candidate in (http, by_grpc):
            candidate.call("begin")
        for front, right in [(front, right) for front in replies for right in (True, False)]:
            held = (by_grpc if front == "grpc" else http).next()
            answer, place = QUIZ[held.observation["question"]] if right else "k9z", {"episode": held.handle, "step": 0}
            call = {"name": "answer", "arguments": place | {"answer": answer}}
            if front == "grpc":
                reply = by_grpc.call("step", **place, action={"answer": {"answer": answer}}).SerializeToString()
            elif front == "http":
                _, reply = http.request("POST", "/exam/step", place | {"action": {"answer": answer}})
            else:
                _, reply = http.request(
                    "POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
                )
            replies[front].add(reply.replace(held.handle.encode(), b""))
        for candidate in (http, by_grpc):
            candidate.call("finish")
    assert [len(found) for found in replies.values()] == [1, 1, 1]
    assert [sum(line["score"] for line in exam.lines(name)) for name in ("http-1", "grpc-1")] == [2, 1]


def test_the_env_services_errors_stay_in_the_log(tmp_path):
    quiz = quiz_in(tmp_path)
    exam = Exam(tmp_path / "exam", "--dataset", quiz)
    with env_with(quiz) as env, exam.served("--env", env.address, "--patience", 0.2):
        by_grpc, port = Grpc(exam.address, exam.invite("ada")), env.ports["port"]
        by_grpc.call("begin")
        env.stop()
        with env_with(quiz_in(tmp_path, {"Another?": "yes"}), "--port", port) as other:
            assert other.address
            with pytest.raises(Refused, match="Nothing is lost") as refusal:
                by_grpc.next()
    assert refusal.value.status.name == "UNAVAILABLE"
    assert not re.search(rb"[0-9a-f]{16}|quiz|127\.0", b"".join(by_grpc.heard))
    assert "candidates cannot play" in exam.log.read_text()


def env_with(quiz, *flags):
    return env_service("--dataset", f"quiz={quiz}", *flags)


def test_each_exam_has_a_secret_seed_and_worlds_of_its_own(tmp_path, env_address):
    exams = [Exam(tmp_path / name, "fix_bboxes", "--episodes", 2, "--env", env_address, seed=()) for name in "ab"]
    seeds = [exam.paper.manifest["settings"]["seed"] for exam in exams]
    shared = {world_of(Start(task="search_qa", seed=seed), 2000) for seed in range(500)}
    assert (
        len(shared) == 16 and len({world_of(Start(task="search_qa", seed=seed), 2000) for seed in seeds} - shared) == 2
    )
    assert not any(
        str(seed) in exam.created.stdout + exam.created.stderr for seed, exam in zip(seeds, exams, strict=True)
    )
    assert exams[0].path.stat().st_mode & 0o077 == 0
