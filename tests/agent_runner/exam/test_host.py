"""Setting an exam, its deadline, outages and its close."""

import json
import random
import sqlite3
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
import trustme

from agent_runner.exam import attempts, page, roster, store, terms
from agent_runner.exam.paper import private_part
from qagym.errors import Conflict, InvalidInput
from tests.agent_runner.command import qagym, wait_for
from tests.agent_runner.exam.exams import QUIZ, Exam, quiz_in
from tests.services import env_service, grader_service, http_get


def test_a_host_goes_from_a_csv_to_a_ranking_and_may_serve_from_another_folder(tmp_path):
    quiz_in(tmp_path)
    qagym("exam", "create", "exam", "--dataset", "quiz.csv", cwd=tmp_path)
    exam = Exam(tmp_path / "exam")
    with exam.served():
        ada, bob = exam.http("Ada"), exam.http("Bob")
        ada.answer(lambda question: "no")
        ada.answer(QUIZ.get)
        ada.answer(lambda question: "no")
        bob.call("begin")
        assert "being served" in exam.host("serve", "--port", 0, "--http-port", 0, code=2).stderr
        assert json.loads(ada.request("GET", "/exam/leaderboard")[1])["private"] is None
    closed = exam.host("close", "--json")
    assert "Ended 1 open attempt" in closed.stderr
    ranking = json.loads(closed.stdout)["private"]
    assert [(row["name"], row["attempt"], row["score"]) for row in ranking] == [("Ada", 2, 1), ("Bob", 1, 0)]
    assert [row["rank"] for row in ranking] == [1, 1]  # four private problems prove nothing

    (tmp_path / "quiz.csv").write_text("question,answer\nOther?,yes\n")
    assert "lacks the data or rules" in exam.host("serve", "--port", 0, "--http-port", 0, code=2).stderr
    (tmp_path / "moved").mkdir()
    with exam.served("--dataset", quiz_in(tmp_path / "moved")):
        assert ada.call("status")["private_score"] == 1
        assert bob.refusal("begin") == "409 the exam is closed"
    assert "cannot change" in exam.host("amend", "--attempts", 9, code=2).stderr


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["fix_bboxes", "--episodes", 1], "two different problems"),
        (["--deadline", "friday"], "--deadline is 'friday'"),
        (["--private", 1], "--private"),
        (["--title", "a\x1b[2Jb"], "can be printed"),
        (["--dataset", "absent"], "no data set 'absent'"),
    ],
)
def test_a_bad_exam_is_refused_and_leaves_nothing(flags, said, tmp_path, quiz_env):
    assert said in qagym("exam", "create", tmp_path / "exam", *flags, "--env", quiz_env, code=2).stderr
    assert not list(tmp_path.iterdir())


def test_an_exam_is_never_overwritten_and_a_wrong_folder_is_named(new_exam, tmp_path):
    exam = new_exam()
    assert "never overwritten" in exam.host("create", code=2).stderr
    with pytest.raises(InvalidInput, match=r"has no exam\.sqlite"), store.opened(tmp_path):
        pass
    (tmp_path / store.FILE).write_text("not a database, whatever its name may say")
    with pytest.raises(InvalidInput, match="is damaged"), store.opened(tmp_path):
        pass
    sqlite3.connect(exam.path / store.FILE).execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(InvalidInput, match="has the format 2"), store.opened(exam.path):
        pass


def test_each_task_gives_its_share_to_the_private_part():
    rng = random.Random(0)
    for seed in range(300):
        sizes, share = [rng.randint(1, 30) for _ in range(rng.randint(2, 4))], rng.uniform(0.01, 0.99)
        problems = [(f"t{task}", f"t{task}/{n % size}") for task, size in enumerate(sizes) for n in range(size + 3)]
        private = private_part(*zip(*problems, strict=True), share, seed)
        assert 0 < len(private) < sum(sizes) and abs(len(private) - share * sum(sizes)) <= 1
        for task, size in enumerate(sizes):
            assert abs(sum(name.startswith(f"t{task}/") for name in private) - share * size) <= 2
    assert len({private_part(["t"] * 9, list("abcdefghi"), 0.5, seed) for seed in range(20)}) > 10


def test_a_deadline_is_a_time_or_a_span():
    later = datetime.fromtimestamp(int(time.time()) + 86_400, UTC)
    assert terms.read_deadline(later.isoformat()) == later.timestamp()
    assert terms.read_deadline("1.5h") == pytest.approx(time.time() + 5400, abs=60)
    assert terms.read_deadline("none") is None
    for text in ("2001-01-01T00:00Z", later.date().isoformat(), "0s", "999999999d", ""):
        with pytest.raises(InvalidInput, match="--deadline"):
            terms.read_deadline(text)


def test_names_that_look_alike_get_folders_of_their_own(new_exam):
    with store.opened(new_exam().path) as db:
        for name in ("../../x", "x", "X!", "李雷", "韩梅梅", "Zoë"):
            store.write(db, roster.invite, name)
        slugs = [row[0] for row in db.execute("SELECT slug FROM candidates ORDER BY id")]
        for name in ("", " ", "ｘ", "a\u202eb", "\udc80", "n" * 101):
            with pytest.raises(InvalidInput):
                store.write(db, roster.invite, name)
    assert slugs == ["x", "x_2", "x_3", "candidate", "candidate_2", "zoe"]


def test_an_open_attempt_gets_back_the_time_of_an_outage_and_no_more(new_exam):
    def beats(first, last):
        for now in range(first, last + 1):
            store.write(db, attempts.beat, now)

    with store.opened(new_exam(deadline=1100).path) as db:
        for name in ("early", "amid", "late"):
            store.write(db, roster.invite, name)
        beats(1000, 1000)
        store.write(db, attempts.begin, 1, 1000)
        beats(1001, 1080)
        store.write(db, attempts.begin, 2, 1090)  # the outage lasts from 1080 to 1500
        assert attempts.cut_off(db, 1400) == ["amid", "early"]
        with pytest.raises(Conflict, match="deadline was"):
            store.write(db, attempts.begin, 3, 1500)
        beats(1500, 1519)
        assert [attempts.latest(db, known).ended for known in (1, 2)] == [None, 1510] and not terms.is_closed(db)
        beats(1520, 1520)
        assert attempts.latest(db, 1).ended == 1520 and terms.is_closed(db)


def test_the_deadline_ends_attempts_and_closes_the_exam(new_exam, backstage):
    with new_exam().served(*backstage) as exam:
        ada = exam.http("Ada")
        ada.call("begin")
        first, second = ada.next(), ada.next()
        ada.call("step", episode=first.handle, step=0, action=QUIZ[first.observation["question"]])
        exam.host("amend", "--deadline", "1s")
        wait_for(lambda: ada.call("status")["rank"])
        assert ada.refusal("step", episode=second.handle, step=0, action="late").startswith("409")
    assert sum(line["score"] for line in exam.lines("ada-1")) == 1
    assert "Final ranking" in (exam.path / "leaderboard.html").read_text()


@pytest.mark.long
def test_each_command_that_changes_the_leaderboard_writes_its_page_with_no_server_running(new_exam, backstage):
    with new_exam().served(*backstage) as exam:
        exam.http("Ada").answer(QUIZ.get)
    shown = (exam.path / "leaderboard.html").read_text
    assert "Ada" in shown()  # though the server stopped as soon as there was a score
    exam.host("revoke", "Ada")
    assert "Ada" not in shown()
    exam.host("invite", "Ada", "--renew")
    assert "Ada" in shown()
    exam.host("amend", "--title", "Spring term")
    assert "Spring term" in shown()
    exam.host("close", *backstage)
    assert "Final ranking" in shown() and "exam close" not in exam.host("invite", "Ada", "--renew").stderr
    for change in (("revoke", "Ada"), ("invite", "Ada", "--renew")):
        assert "qagym exam close" in exam.host(*change).stderr and "Final ranking" not in shown()
        exam.host("close", *backstage)
        assert "Final ranking" in shown()


def test_a_slow_writer_of_the_page_cannot_put_back_a_candidate_who_was_revoked(new_exam, backstage, monkeypatch):
    with new_exam().served(*backstage) as exam:
        exam.http("Ada").answer(QUIZ.get)
    has_read, revoked, page_of = threading.Event(), threading.Event(), page.page_of

    def dawdle(board):
        if not has_read.is_set():
            has_read.set()
            revoked.wait(0.5)  # in vain, unless the other writer can get past
        return page_of(board)

    def publish():
        with store.opened(exam.path) as db:
            store.write(db, page.publish, exam.path)

    monkeypatch.setattr(page, "page_of", dawdle)
    with ThreadPoolExecutor(1) as pool, store.opened(exam.path) as db:
        slow = pool.submit(publish)
        assert has_read.wait(60)
        store.write(db, roster.revoke, "Ada")
        publish()
        revoked.set()
        slow.result()
    assert "Ada" not in (exam.path / page.PAGE).read_text()


@pytest.mark.long
def test_an_outage_of_either_service_never_counts_as_zero(new_exam, tmp_path):
    def start(service, *flags):
        (started := service(*flags)).address  # noqa: B018
        return started

    data = ("--dataset", f"quiz={quiz_in(tmp_path)}")
    with start(env_service, *data) as env, start(grader_service) as grader:
        services = ("--env", env.address, "--grader", grader.address, "--patience", 0.3)
        with new_exam().served(*services) as exam:
            ada = exam.http("Ada")
            ada.call("begin")
            held = ada.next()
            env.stop()
            grader.stop()
            step = {"episode": held.handle, "step": 0, "action": QUIZ[held.observation["question"]]}
            assert ada.refusal("step", **step).startswith("503") and ada.refusal("next").startswith("503")
            assert "an outage has kept Ada" in exam.host("close", code=2).stderr
            with start(env_service, *data, "--port", env.ports["port"]):
                wait_for(lambda: not ada.refusal("step", **step).startswith("503"))
                for _ in range(len(QUIZ) - 1):
                    held = ada.next()
                    ada.call("step", episode=held.handle, step=0, action=QUIZ[held.observation["question"]])
                wait_for(lambda: "no grader answers" in exam.log.read_text())
                assert ada.call("status")["score"] is None
                assert "has yet to mark" in exam.host("close", "--patience", 0.2, code=3).stderr
                with start(grader_service, "--port", grader.ports["port"]):
                    assert json.loads(exam.host("close", "--json").stdout)["private"][0]["score"] == 1


def test_both_ports_speak_tls(new_exam, backstage, tmp_path):
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "key.pem")
    with new_exam().served(*backstage, "--tls-cert", tmp_path / "cert.pem", "--tls-key", tmp_path / "key.pem") as exam:
        sit = ("exam", "sit", exam.address, "--token", exam.invite("Ada"), "--json")
        assert "--tls-ca" in qagym(*sit, "--patience", 0, code=3).stderr
        assert json.loads(qagym(*sit, "--tls-ca", tmp_path / "ca.pem").stdout)["played"] == len(QUIZ)
        trusting = ssl.create_default_context(cafile=tmp_path / "ca.pem")
        wait_for(lambda: "Ada" in http_get(f"https://127.0.0.1:{exam.ports['http-port']}", context=trusting))
