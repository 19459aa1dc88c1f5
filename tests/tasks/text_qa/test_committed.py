"""What a reply earns under rules version 2: under lenient, and then under strict. The labels are model-labelled."""

import datetime
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.judged_answers import agreement, halves
from qagym.datasets import load
from qagym.tasks import Episode, get_task, grade, to_action
from qagym.tasks.data import SQUAD_V1, SQUAD_V2, Question, QuestionSet
from qagym.tasks.start import make_start
from qagym.tasks.text_qa.picking import pick
from tests import needs

SEEDED = settings(derandomize=True, deadline=None, database=None)
NOTHING, SENTENCE, NEAR, EXACT = (0, 0), (0.5, 0), (0.5, 0.5), (1, 1)
NORWAY = {
    "question": "What is the capital of Norway?",
    "context": "Bergen is on the west coast. Today the capital is Oslo, which has twice as many people as Trondheim. "
    "Stavanger lives from oil, and Tromsø lies far to the north of all of them.",
}
TASK = get_task("text_qa", 2)


def played(reply, *answers, question="What is it?", context="", metric=SQUAD_V1, **settings):
    dataset = QuestionSet((Question("", question, context, answers),), metric)
    episode = Episode.start(TASK, make_start("text_qa", settings=settings), dataset)
    episode.step(to_action(TASK, reply))
    return grade(episode.trajectory)


def scores(reply, *answers, **problem):
    return tuple(played(reply, *answers, partial=rule, **problem).score for rule in ("lenient", "strict"))


@pytest.mark.parametrize(
    "spellings",
    [
        [
            "2021-03-04",
            "4 Mar 2021",
            "March 4th, 2021",
            "the 4th of March, 2021",
            "2021/3/4",
            "04-Mar-2021",
            "Thursday, March 4, 2021",
            "2021年3月4日",
            "the fourth of March 2021",
        ],
        ["25 December 1999", "25/12/1999", "12/25/1999", "25.12.1999"],
        ["Sept. 1939", "September 1939", "September of 1939"],
        ["July 4", "4 July", "Jul 4th"],
        ["1914-1918", "1914–18", "from 1914 to 1918"],
        ["3 pm", "3:00 P.M.", "15:00"],
        ["44 BC", "44 B.C.E."],
        ["$5 million", "5,000,000 dollars", "US$5m", "five million US dollars", "USD 5,000,000"],
        ["£3.50", "3.5 pounds", "GBP 3.5"],
        ["5 lb", "5 pounds", "five lbs"],
        ["2.5 billion", "2,500,000,000", "2.5bn"],
        ["121", "one hundred and twenty-one", "a hundred twenty one"],
        ["21st century", "twenty-first century"],
        ["1/2", "0.5", ".50", r"\frac{1}{2}"],
        ["50%", "fifty per cent", "50.0 percent"],
        ["-40 °F", "minus 40 degrees Fahrenheit", "−40°F"],
        ["5 km", "5 kilometres", "5km", "5,000 m"],
        ["2 hours", "120 min"],
        ["60 mph", "60 miles per hour"],
        ["Saint Petersburg", "St. Petersburg"],
        ["Baker Street", "Baker St."],
        ["Martin Luther King Jr.", "Martin Luther King, Junior"],
        ["United States", "USA", "the U.S.", "us", "United States of America"],
        ["World War II", "WWII", "World War Two", "the Second World War"],
    ],
    ids=lambda spellings: spellings[0],
)
def test_equal_values_are_an_exact_match_either_way_round(spellings):
    first, *others = spellings
    found = {other: (scores(other, first), scores(first, other)) for other in others}
    assert found == dict.fromkeys(others, (EXACT, EXACT))


@SEEDED
@given(st.dates(datetime.date(1000, 1, 1), datetime.date(2100, 1, 1)), st.integers(-400, 400))
def test_two_dates_match_only_if_they_are_one_day(day, apart):
    other = day + datetime.timedelta(apart if day.year > 1002 else 0)
    for reply in (f"{other:%B} {other.day}, {other.year}", f"{other.day} {other:%b} {other.year}"):
        assert scores(reply, day.isoformat()) == (EXACT if other == day else NOTHING)


@SEEDED
@given(st.integers(1, 12), st.integers(1, 12))
def test_a_date_that_reads_two_ways_is_never_guessed(one, other):
    assert (scores(f"{one:02}/{other:02}/2021", f"2021-{one:02}-{other:02}") == EXACT) == (one == other)
    assert (scores(f"2021-{other:02}-{one:02}", f"{one:02}/{other:02}/2021") == EXACT) == (one == other)


@SEEDED
@given(st.integers(1, 10**9), st.integers(1, 10**9))
def test_two_amounts_match_only_if_they_are_equal(cents, other):
    key = f"{cents / 100:.2f} dollars"
    assert scores(f"${cents / 100:,.2f}", key) == EXACT
    assert (scores(f"${other / 100:,.2f}", key)[0] > 0) == (other == cents)


@pytest.mark.parametrize(
    ("reply", "answer", "question", "exact"),
    [
        ("8 legs", "eight", "How many legs does a spider have?", True),
        ("12", "12 km", "How many kilometres long is it?", True),
        ("5%", "5", "What percentage voted?", True),
        ("$18", "18", "How much does she make?", True),
        ("$18", "18", "How many eggs does she sell?", False),
        ("€18", "18", "How much does she make, in dollars?", False),
        ("12 miles", "12", "How many kilometres long is it?", False),
        ("12", "12 km", "How long is it?", False),
        ("3.1", "3.10", "Which version added it?", False),
        ("5th", "5", "What is it?", False),
    ],
)
def test_a_unit_may_be_left_to_the_question(reply, answer, question, exact):
    assert (scores(reply, answer, question=question) == EXACT) is exact


@pytest.mark.parametrize("frame", ["{}", r"\boxed{{{}}}"])
@pytest.mark.parametrize(
    ("answer", "replies"),
    [
        ("5", ["-5", ".5", "5k", "5 million", "5x2", "5%", "more than 5", "4, 5, 6", "5 or 6", "50"]),
        ("007", ["7"]),
        ("3/4", ["6/8"]),
        ("1945", ["1945 BC", "1945 + 1", "before 1945", "1944 1945"]),
        ("12 May 1951", ["12 June 1951", "13 May 1951", "It was on May 12, 1950."]),
        ("10 km", ["10 miles", "10 metres", "It is 10 miles long."]),
        ("£5", ["$5", "5 euros"]),
        ("100 °C", ["100 °F"]),
        ("Virginia", ["West Virginia"]),
        ("South Korea", ["North Korea"]),
        ("Neil Armstrong", ["Neil Young", "It was Lance Armstrong.", "Neil/Buzz Armstrong"]),
        ("World War I", ["WWII"]),
        ("United States", ["Tell us more"]),
        ("hydrogen and oxygen", ["hydrogen or oxygen"]),
        ("France", ["Spain, France", "France, Spain"]),
        ("B", ["A B", "A or B", "A, B"]),
        ("no", ["I have no idea", "yes no"]),
    ],
)
def test_another_value_earns_nothing(answer, replies, frame):
    assert {reply: scores(frame.format(reply), answer) for reply in replies} == dict.fromkeys(replies, NOTHING)


@pytest.mark.parametrize("context", ["", NORWAY["context"]])
@pytest.mark.parametrize(
    ("earned", "replies"),
    [
        (
            SENTENCE,
            [
                "The capital of Norway is Oslo, not Bergen.",
                "Oslo, Norway is the one.",
                "Oslo. Bergen was the seat of its kings for a time, but that was long ago.",
                "It is not Bergen but Oslo that the government calls home.",
                "Oslo (once Christiania)",
                'Oslo. The passage says: "Today the capital is Oslo, which has twice as many people".',
            ],
        ),
        (
            NOTHING,
            [
                "Oslo or Bergen",
                "Bergen, Oslo or Lima",
                "Oslo, Bergen",
                "Oslo Bergen",
                "Oslo and Bergen",
                "It is Bergen. It is Oslo. It is Lima.",
                "The capital of Norway is Oslo and Bergen.",
                "The capital of Norway is either Bergen or Oslo.",
                "Probably Oslo, but it could be Bergen",
                "Maybe Oslo",
                "Oslo, perhaps",
                "It is not Oslo.",
                "anything but Oslo",
                "Oslo is wrong",
                "Oslo. Unanswerable.",
            ],
        ),
    ],
)
def test_lenient_pays_a_statement_and_refuses_lists_hedges_and_denials(earned, replies, context):
    found = {reply: scores(reply, "Oslo", question=NORWAY["question"], context=context) for reply in replies}
    assert found == dict.fromkeys(replies, earned)


def test_a_pasted_context_or_sentence_earns_nothing():
    sentence = "Today the capital is Oslo, which has twice as many people as Trondheim."
    for reply in (NORWAY["context"], sentence, f"Let me see, friend. {sentence} That is all I know."):
        assert "pastes the context" in played(reply, "Oslo", **NORWAY).feedback


@pytest.mark.parametrize(
    ("reply", "paid"),
    [
        ("Oslo is the larger one.", True),
        ("Bergen is larger than Oslo.", False),
        ("Oslo Bergen", False),
        ("Which is larger, Oslo or Bergen?", False),
    ],
)
def test_a_choice_that_the_question_offers_must_be_the_one_made(reply, paid):
    assert (scores(reply, "Oslo", question="Which is larger, Oslo or Bergen?")[0] > 0) is paid


WORDS = [
    "Oslo",
    "Bergen",
    "or",
    "not",
    ",",
    ".",
    "is",
    "the",
    "5",
    "$",
    "March",
    "km",
    "capital",
    "(",
    "maybe",
    "北京",
    "St",
    "-",
]


@SEEDED
@given(*[st.lists(st.sampled_from(WORDS), min_size=1, max_size=size).map(" ".join) for size in (9, 3)])
def test_lenient_pays_all_that_strict_does_and_a_mark_changes_nothing(reply, answer):
    lenient, strict = scores(reply, answer, **NORWAY)
    assert lenient >= strict and (lenient == 1) == (strict == 1)
    assert scores(f"<think>{answer}</think><answer>{pick(reply).text}</answer>", answer, **NORWAY) == (lenient, strict)
    assert scores(answer, answer, **NORWAY) == EXACT


def test_the_trajectory_keeps_the_reply_and_the_feedback_and_official_metrics_take_what_was_picked():
    reply = "<think>Not Bergen.</think> So: \\boxed{Oslo}"
    episode = Episode.start(TASK, make_start("text_qa", index=0))
    episode.step(to_action(TASK, reply))
    score = grade(episode.trajectory)
    assert episode.trajectory.actions[0].answer.answer == reply
    assert score.feedback.startswith("'Oslo', picked from the reply's box, is right.")
    assert (score.metrics["exact_match"], score.metrics["f1"]) == (100, 100)


@pytest.mark.parametrize(
    ("reply", "earned"),
    [
        ("", EXACT),
        ("<think>Hm.</think>Answer: unanswerable.", EXACT),
        ("<answer></answer>", EXACT),
        ("That is unanswerable from this.", SENTENCE),
        ("The question is unanswerable.", SENTENCE),
        ("This cannot be answered from the given passages.", SENTENCE),
        ("Not stated in the passages", SENTENCE),
        ("Not answerable, or Oslo", NOTHING),
        ("<think>unanswerable</think>", NOTHING),
        ("Oslo or unanswerable", NOTHING),
    ],
)
def test_abstaining_is_read_like_any_answer(reply, earned):
    assert scores(reply, metric=SQUAD_V2) == earned
    assert scores(reply, "Oslo", metric=SQUAD_V2) == NOTHING


@pytest.mark.parametrize(
    ("asked", "reply", "score", "missed", "wrong", "contains"),
    [
        ("box", r"\boxed{Oslo}", 1, 0, 0, 1),
        ("box", "<answer>Oslo</answer>", 1, 1, 0, 1),
        ("box", r"\boxed{Bergen}", 0, 0, 1, 0),
        ("tag", "Bergen", 0, 1, 0, 0),
        ("label", r"Final answer: \boxed{Oslo or Bergen}", 0, 0, 1, 1),
        ("alone", "Bergen", 0, 0, 1, 0),
        ("alone", "<think>Oslo, since", 0, 1, 0, 0),
        ("alone", "Well, there are many fine towns in that country and I like most of them.", 0, 1, 0, 0),
        ("alone", None, 0, 1, 0, 0),
    ],
)
def test_a_missed_format_costs_nothing_and_is_counted_apart_from_a_wrong_answer(
    asked, reply, score, missed, wrong, contains
):
    found = played(reply, "Oslo", answer_format=asked)
    assert [found.score, *(found.metrics[name] for name in ("missed_format", "wrong", "contains_answer"))] == [
        score,
        missed,
        wrong,
        contains,
    ]


@pytest.mark.parametrize(("name", "least"), [("triviaqa", 0.92), ("nq", 0.85)])
@pytest.mark.long
def test_lenient_agrees_with_people_on_the_half_that_it_was_not_tuned_on(name, least):
    found = agreement(halves(needs.shared_data(f"{name}/judged-answers.jsonl"))["held out"], "lenient", 2)
    assert found.agrees >= least and found.credits_wrong <= 0.08
    assert all(abs(ours - theirs) <= 0.15 for ours, theirs in found.systems.values())


def test_picking_leaves_plain_answers_and_so_their_official_scores_as_they_are():
    folder = needs.shared_data("squad")
    answers = {text for path in folder.glob("*.answers.json") for text in json.loads(path.read_bytes()).values()}
    answers.update(key for question in load(folder / "dev-v1.1.json", warn=print).questions for key in question.answers)
    assert len(answers) > 20_000
    assert [answer for answer in answers if pick(answer).text.strip() != answer.strip()] == []


@pytest.mark.parametrize(
    ("reply", "answer", "earns"),
    [
        ("Final answer: Oslo\n\nConfidence in answer: high", "Oslo", EXACT),
        ("<answer>Oslo</answer>\n\nNote: many assume the answer is Bergen.", "Oslo", EXACT),
        ("**Short answer:** Oslo.\n\n**Long answer:** The court moved there in 1299.", "Oslo", EXACT),
        ("Answer: Bergen\nOn reflection, I think the answer is Oslo.", "Oslo", EXACT),
        ("The answer is Bergen. Wait, no, it's Oslo.", "Oslo", EXACT),
        ("The answer is Oslo. Wait, no, it's Bergen.", "Oslo", NOTHING),
        ("Answer: Oslo\n\nCorrection: Bergen", "Oslo", NOTHING),
        ("Answer: Oslo. Actually, it's Bergen.", "Oslo", NOTHING),
        ("Answer: Bergen\nHmm, on second thought, Oslo.", "Oslo", EXACT),
        ("\\boxed{Oslo}\n\nWait, I made a mistake. The capital is Bergen.", "Oslo", NOTHING),
        ("Answer: Bergen\n\nWait, that's wrong. It's Oslo.", "Oslo", EXACT),
        ("\\boxed{Oslo}\n\nWait, let me check. That is right.", "Oslo", EXACT),
        ("Answer: Oslo. Actually, it is the largest city too.", "Oslo", EXACT),
        ("<answer>Oslo</answer>\nI put it in <answer></answer> tags.", "Oslo", EXACT),
        ("Oslo 🇳🇴", "Oslo", EXACT),
        ("The answer is 20 - 2 = 18.", "18", EXACT),
        ("\\boxed{9 \\times 2 = 18}", "18", EXACT),
        ("\\boxed{9 \\times 2 = 18}", "9", NOTHING),
        ("Answer: Oslo. Or Bergen.", "Oslo", NOTHING),
        ("$\\boxed{Bergen}$ or $\\boxed{Oslo}$", "Oslo", NOTHING),
        ("\\boxed{2} and \\boxed{3}", "2 and 3", EXACT),
        ("The correct answer is Oslo, not Bergen.", "Oslo", EXACT),
        ("The answer is definitely Oslo.", "Oslo", EXACT),
        *((reply, "Oslo", EXACT) for reply in ("Answer: Oslo ✅", "Oslo[1]", "> Oslo", "A: Oslo", "Answer - Oslo")),
        ("a[2]", "a[1]", NOTHING),
        ("Answer: Roe v. Wade", "Roe v. Wade", EXACT),
        ("Answer: It stopped because of rain.", "because of rain", SENTENCE),
        ("Kennedy", "John F. Kennedy", NEAR),
        ("Robert Kennedy", "John F. Kennedy", NOTHING),
        ("Royal Navy", "U.S. Navy", NOTHING),
        ("\\boxed{x = 5}", "5", EXACT),
        ("120 km", "120 km/h", NOTHING),
        ("120 km/hr", "120 km/h", EXACT),
        ("\\boxed{(3,4)}", "(3, 4)", EXACT),
        ("\\boxed{\\dfrac34}", "3/4", EXACT),
        ("three quarters", "0.75", EXACT),
        ("1 hour 30 minutes", "90 minutes", EXACT),
        ("$\\text{H}_2\\text{O}$", "H2O", EXACT),
    ],
)
def test_replies_as_chat_models_word_them(reply, answer, earns):
    assert scores(reply, answer) == earns


def test_a_letter_of_the_question_is_no_unit_and_a_verb_is_no_guess():
    assert scores("\\boxed{5x}", "5", question="Solve 2x = 10 for x.")[1] < 1
    assert scores("The trip takes 45 minutes.", "45 minutes", question="How long is the trip?")[0] == 0.5
