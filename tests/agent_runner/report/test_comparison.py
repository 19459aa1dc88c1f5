import json
import shutil

import pytest

from qagym.tasks.data import Question, QuestionSet, SceneSet, TrueObject, TrueScene
from tests.agent_runner.command import lines_of, qagym, write_lines
from tests.agent_runner.report import planted
from tests.agent_runner.report.test_report import MARKUP, played, turn
from tests.browser import browser, page  # noqa: F401
from tests.needs import ROOT

# ruff: noqa: F811


@pytest.fixture(scope="module")
def suites(browser, services, tmp_path_factory):
    """The runs of each suite, which have their page beside them."""
    found = planted.play(tmp_path_factory.mktemp("planted"), services=services)
    for runs in found.values():
        qagym("compare", *runs, "--html", runs[0].with_name("page.html"))
    return found


def show(page, path):
    page.goto(path.as_uri())
    page.locator("#settings").wait_for()


def sentences(page):
    return page.locator("#reasons .sentence").all_text_contents()


def follow(page, words, link):
    before = page.wait_for_selector(".side")
    page.locator("#reasons li", has_text=words).get_by_text(link).click()
    if link == "Examples":  # they take the place of those that were shown, a moment later
        before.wait_for_element_state("hidden")


def row(page, card, label):
    cells = page.locator(".panel", has=page.get_by_role("heading", name=card)).locator("tr", has_text=label)
    return cells.first.locator("td").all_inner_texts()


def test_the_page_leads_with_the_verdict_and_names_the_weak_topic_and_the_weak_format(page, suites):
    show(page, suites["quiz"][0].with_name("page.html"))
    assert page.inner_text("h1") == "On 150 shared problems, birch is the best."
    assert page.locator("#ranking > .scrolls .run").all_text_contents() == ["birch", "atlas", "cedar"]
    assert [text.partition(":")[0] for text in sentences(page)] == [
        "atlas falls behind where topic is “rivers”",
        "atlas more often gives a wrong answer",
        "cedar more often buries its answer, or replies in a format that cannot be read",
    ]
    follow(page, "rivers", "Figures")
    assert page.locator("tr:has(td.weak.run-0:focus) th").inner_text().startswith("rivers")
    replies = [line["turns"][0]["messages"][-1]["content"] for line in lines_of(suites["quiz"][2])]
    pasted = sum(reply.startswith("Among") for reply in replies)
    assert f"{pasted} of 300" in row(page, "Why episodes missed", "format")[2]
    assert all(row(page, "Why episodes missed", kind) for kind in ("cut off", "abstained", "hedged"))
    assert row(page, "Over repeats", "pass@2") and page.locator(".scatter .dot").count() == 9
    assert "too many values to slice by: ticket" in page.inner_text("#slices")

    follow(page, "buries its answer", "Examples")
    page.locator(".side.run-2 .miss", has_text="format").wait_for()
    assert page.locator(".side.run-2 .said").inner_text().startswith("Among the northern")
    assert len(set(page.locator(".side h3").all_text_contents())) == 1 < page.locator(".side").count()


def test_the_page_names_the_weak_kind_of_flaw_and_draws_the_boxes_side_by_side(page, suites):
    show(page, suites["scenes"][0].with_name("page.html"))
    assert "of the missing boxes" in sentences(page)[0] and all(text.startswith("birch") for text in sentences(page))
    assert page.locator(".panel:has-text('Flaws mended') tr:has(.weak) th").all_inner_texts() == ["Missing"]
    harmed = sum(line["metrics"]["harmed_sound"] for line in lines_of(suites["scenes"][1]))
    assert f" {harmed:.0f} of " in row(page, "Flaws mended", "Harmed")[2]
    assert "made worse" in row(page, "Net change", "fix_bboxes")[0]
    follow(page, "missing boxes", "Examples")
    page.wait_for_function("() => document.querySelectorAll('.side .stage svg').length === 3")
    pictures = [picture.bounding_box() for picture in page.locator(".side .stage svg").all()]
    assert len({picture["y"] for picture in pictures}) == 1 and len({picture["x"] for picture in pictures}) == 3


def test_one_runs_report_has_the_same_figures_and_lists_the_episodes_of_a_miss(page, suites):
    show(page, suites["quiz"][0].with_name("page.html"))
    asked = [("By topic", "rivers"), ("Why episodes missed", "hedged"), ("Over repeats", "pass@2")]
    compared = [row(page, *place)[1].lstrip("▼ ") for place in asked]
    page.goto((suites["quiz"][0] / "report.html").as_uri())
    page.locator("#breakdowns").wait_for()
    assert [row(page, *place)[0] for place in asked] == compared
    page.select_option("#outcome", "Missed: hedged")
    assert all(" or " in text for text in page.locator("#rows .given").all_text_contents())
    assert page.inner_text("#count").endswith(f"of {compared[1].split()[1]}")


@pytest.mark.parametrize("suite", ["quiz", "scenes"])
def test_nothing_spills_at_any_width(page, suites, suite):
    show(page, suites[suite][0].with_name("page.html"))
    page.locator(".side").first.wait_for()
    for width in (1440, 800, 390):
        page.set_viewport_size({"width": width, "height": 900})
        spills = "parts => parts.filter(part => part.scrollWidth > part.clientWidth).map(part => part.className)"
        assert page.eval_on_selector_all("html, .panel, .side", spills) == [], width


def test_json_has_the_breakdowns_at_the_prices_given(suites):
    found = json.loads(qagym("compare", *suites["quiz"][:2], "--json", "--price", "1e6,0", "--price", "0,1e6").stdout)
    atlas, birch = found["breakdowns"]["spending"]
    assert (atlas["cost"], birch["cost"]) == (atlas["prompt_tokens"], birch["completion_tokens"])
    assert found["breakdowns"]["reasons"][0]["place"] == ["tag", "topic", "rivers"]


def test_markup_stays_text_in_every_field_and_nothing_is_fetched(page, tmp_path):
    questions = QuestionSet((Question(MARKUP, MARKUP, f"a {MARKUP} b", (MARKUP,)),))
    objects = tuple(TrueObject(MARKUP, 100 * n, 50, 80, 80) for n in range(4))
    scenes = SceneSet((TrueScene(MARKUP, 640, 480, objects),), ((MARKUP, "other"),))
    texts = dict.fromkeys(("feedback", "reason", "source_id"), MARKUP) | {
        "turns": [turn(MARKUP + "\ud83d") | {"finish_reason": MARKUP, "model": MARKUP}],
        "judge": {"verdict": "yes", "model": MARKUP, "prompt_hash": MARKUP},
        "metrics": {"judged_accuracy": 1, MARKUP: 1},
    }
    kinds = [played("text_qa", [MARKUP], 0, questions, **texts), played("fix_bboxes", [MARKUP], 0, scenes, **texts)]
    kinds.append(kinds[0] | {"task": MARKUP, "trajectory": {MARKUP: MARKUP}})
    tasks = [line["task"] for line in kinds]
    settings = {"tasks": tasks, "episodes": dict.fromkeys(tasks, 40), "repeats": 1, "agent": MARKUP, "dataset": MARKUP}
    settings |= {"odd": float("nan"), "task_settings": {"text_qa": {MARKUP: MARKUP}}}
    runs = [tmp_path / f"<img src=x onerror=alert({number})><b>" for number in range(2)]
    for number, run in enumerate(runs):
        run.mkdir()
        manifest = {"format_version": 1, "run_id": MARKUP, "settings": settings, "dataset_warnings": [MARKUP]}
        (run / "run.json").write_text(json.dumps(manifest))
        lines = [
            line
            | {"index": n, "problem_digest": f"{line['task']}{n}", "score": float(number or n % 2)}
            | {"tags": {MARKUP: f"{MARKUP}{n % 2}", f"id{MARKUP}": f"{line['task']}{n}", "__proto__": str(n % 3)}}
            for line in kinds
            for n in range(40)
        ]
        write_lines(run, lines)
    qagym("compare", *runs, "--html", tmp_path / "new" / "page.html")
    show(page, tmp_path / "new" / "page.html")
    assert runs[1].name in page.inner_text("h1")
    for place in ("#ranking", "#reasons .sentence", "#slices h3", "#slices tbody", ".notice", "#misses", "#settings"):
        assert MARKUP.partition('"')[0] in "".join(page.locator(place).all_text_contents()), place
    for task, place in zip(tasks, (".said", ".stage text", ".generic"), strict=True):
        page.locator(".problems .key-name", has_text=task).first.click()
        page.locator(".side h2", has_text=task).first.wait_for()
        assert all("</script><img" in page.locator(f".side {part}").first.text_content() for part in (place, ".judge"))
        assert page.locator("img, b").count() == 0
    assert page.requested == [page.url]


def test_runs_of_rules_version_1_that_tie_get_a_page_that_says_so(page, tmp_path):
    run = ROOT / "tests/stored/rules-1-annotation"
    qagym("compare", run, run, "--html", tmp_path / "page.html")
    show(page, tmp_path / "page.html")
    assert "neither is clearly better" in page.inner_text("h1") and sentences(page) == []
    assert "the same on every problem" in page.inner_text("#differing")
    assert row(page, "Net change", "fix_bboxes")


def test_a_page_that_cannot_be_written_or_priced_is_a_clear_error(tmp_path):
    run = shutil.copytree(ROOT / "tests/stored/rules-1-lenient", tmp_path / "run")
    for flags, words in (
        (("--html", tmp_path), "cannot write"),
        (("--html", run / "episodes.jsonl"), "one of a run's own files"),
        (("--price", "1,2"), "2 runs and 1 --price"),
    ):
        assert words in qagym("compare", run, run, *flags, code=2).stderr
    assert lines_of(run)
