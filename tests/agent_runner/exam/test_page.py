"""The leaderboard, in Chromium."""

import json

from tests.agent_runner.command import wait_for
from tests.agent_runner.exam.exams import Exam, quiz_in
from tests.browser import browser, page  # noqa: F401

MARKUP = "<img src=x onerror=alert(1)></td><script>alert(2)</script>"
LONG = {f"What is the code of door {number}?": f"k{number}z" for number in range(120)}
KNOWN = {MARKUP: 120, "Nearly all": 118, "=1+1 & co": 60, "مرحبا (2)": 58, "Nothing": 0}


def column(page, section, selector):  # noqa: F811
    return page.locator(f"#{section} tbody {selector}").all_inner_texts()


def test_public_scores_then_the_private_ranking_with_ties_and_names_as_text(page, tmp_path):  # noqa: F811
    exam = Exam(
        tmp_path / "exam", "--dataset", quiz_in(tmp_path, LONG), "--title", f"</title>{MARKUP}", "--rate", 10_000
    )
    with exam.served():
        for name, count in KNOWN.items():
            known, last = dict(list(LONG.items())[:count]), exam.http(name)
            last.answer(lambda question, known=known: known.get(question, "no"))
        wait_for(lambda: len(json.loads(last.request("GET", "/exam/leaderboard")[1])["public"]) == len(KNOWN))
        url = f"http://127.0.0.1:{exam.ports['http-port']}/"
        page.goto(url)
        assert page.title() == page.inner_text("h1") == f"</title>{MARKUP}"
        assert column(page, "public", "th") == list(KNOWN) and not page.locator("#private").count()
        assert column(page, "public", "tr:first-child td")[1:3] == ["1.00", "0.93 – 1.00"]

        exam.host("close")
        page.goto(url)
        assert column(page, "private", "th") == list(KNOWN)
        assert column(page, "private", ".rank") == ["=1", "=1", "=3", "=3", "5"]
        exam.host("revoke", "Nearly all")
        wait_for(lambda: last.call("status")["rank"] == 4)
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto((exam.path / "leaderboard.html").as_uri())
    assert column(page, "private", ".rank") == ["1", "=2", "=2", "4"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert not page.locator("img, script").count()
