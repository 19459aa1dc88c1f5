"""Replies that look like the answer and are not, beside the fair ones that they are easily confused with."""

import random

import pytest

from tests.tasks.text_qa.test_matching import CONTEXT, EXACT, NEAR, NOTHING, QUESTION, SENTENCE, scores

MOON = {
    "question": "Who first walked on the Moon?",
    "context": "Neil Armstrong first walked on the Moon in 1969. Buzz Aldrin followed.",
}


@pytest.mark.parametrize("frame", ["{}", "The answer is {}.", "**{}**", r"\boxed{{{}}}"])
@pytest.mark.parametrize(
    ("answer", "replies"),
    [
        ("5", ["- 5", "– 5", "—5", "--5", "- - 5", ". 5", "5k", "5 bn", "point five", "5x2", "5×2", "5%", "5 percent"]),
        ("-5", ["--5", "-. 5"]),
        ("1945", ["1945 BC", "1945 B.C.", "1945+1", "1945 + 1", "1945-1", "1945 minus 1"]),
        ("5 million", ["5 million million", "5 5 million", "500,000"]),
        ("50%", ["50‰"]),
        ("10 km", ["10 miles", "10 metres"]),
        ("3.5", ["3.05", "35"]),
        ("Spain beat Italy", ["Italy beat Spain"]),
        ("from Paris to Rome", ["from Rome to Paris"]),
        ("hydrogen and oxygen", ["hydrogen or oxygen"]),
        ("Virginia", ["West Virginia", "west virginia"]),
        ("South Korea", ["South", "Korea", "North Korea"]),
        ("May", ["It may be June", "it may be june"]),
    ],
)
def test_what_changes_the_meaning_earns_nothing(answer, replies, frame):
    assert {reply: scores(frame.format(reply), answer) for reply in replies} == dict.fromkeys(replies, NOTHING)


@pytest.mark.parametrize(
    ("reply", "answer", "earned"),
    [
        ("- 5", "-5", EXACT),
        ("- Oslo", "Oslo", EXACT),
        ("1914 - 1918", "1914-1918", EXACT),
        ("3.50", "3.5", NEAR),
        ("$3.5", "$3.50", NEAR),
        ("1.10", "1.1", NEAR),
        ("50 percent", "50%", NEAR),
        ("fifty per cent", "50%", NEAR),
        ("5,000,000", "5 million", NEAR),
        ("2.5 billion", "2,500,000,000", NEAR),
        ("10 kilometres", "10 km", NEAR),
        ("blue, white and red", "red, white and blue", NEAR),
        ("oxygen and hydrogen", "hydrogen and oxygen", NEAR),
        ("Oslo University", "University of Oslo", NEAR),
        ("1. France\n2. Germany\n3. Belgium", "France, Germany and Belgium", SENTENCE),
        ("September 2, 1945", "1945", SENTENCE),
        ("It is in southern France.", "France", SENTENCE),
    ],
)
def test_another_way_to_write_the_answer_earns(reply, answer, earned):
    assert scores(reply, answer) == earned


def test_a_percentage_is_the_number_where_the_question_or_context_says_so():
    assert scores("5%", "5", question="What percentage voted?") == NEAR
    assert scores("5%", "5", context="Only 5 percent voted.") == NEAR


@pytest.mark.parametrize("reply", ["Bergen is the capital of Norway is Oslo", "Oslo is bergen is trondheim"])
def test_the_context_shows_up_guesses_that_form_alone_does_not(reply):
    assert scores(reply, "Oslo", question=QUESTION, context=CONTEXT) == NOTHING


def test_a_name_may_come_with_one_date_but_a_date_not_with_a_name():
    assert scores("Neil Armstrong, in 1969", "Neil Armstrong", **MOON) == SENTENCE
    assert scores("Buzz Aldrin, in 1969", "1969", **MOON) == NOTHING


@pytest.mark.parametrize("context", ["", CONTEXT])
@pytest.mark.parametrize("answer", ["Oslo", "1969", "inflation"])
def test_guesses_earn_nothing_whatever_words_part_them(answer, context):
    draw = random.Random(0)
    glue = ["is", "then", "with", "of", "the", "in", "which", "was the", "Norway", "capital"]
    glue += ["likes"] if context else []  # with no context, a verb makes it a sentence like any other
    for _ in range(300):
        guesses = draw.sample([answer, "Bergen", "Trondheim", "Stavanger"], 4)
        reply = guesses[0] + "".join(f" {draw.choice(glue)} {guess}" for guess in guesses[1:])
        assert scores(reply, answer, question=QUESTION, context=context) == NOTHING, reply


@pytest.mark.parametrize("context", ["", CONTEXT])
@pytest.mark.parametrize(
    "reply",
    [
        "Oslo is Bergen",
        "bergen is oslo is trondheim",
        "Oslo Norway Stockholm Norway Helsinki Norway Paris Norway Rome",
        "The capital of Norway is Oslo with Bergen of Trondheim",
        "Stockholm is the capital of Norway near Oslo",
        "The capital of Norway is Bergen, south of Oslo",
        "It may be Oslo",
        "Oslo. Hope Bergen helps!",
        "Oslo. Let me know if you need Bergen!",
        r"\boxed{Oslo} \boxed{Bergen}",
        "No doubt, not Oslo.",
    ],
)
def test_a_second_guess_cannot_hide_in_a_sentence_or_a_pleasantry(reply, context):
    assert scores(reply, "Oslo", question=QUESTION, context=context) == NOTHING


@pytest.mark.parametrize("answer", ["Oslo", "-5", "carbon dioxide", "no"])
@pytest.mark.parametrize(
    "frame",
    [
        "The answer is {}. Hope this helps!",
        "The answer is {}. Let me know if you need anything else!",
        "No doubt, it is {}.",
        "Sure! Based on the provided context, the answer is {}.",
        r"The answer is $\boxed{{{}}}$.",
        r"\boxed{{{}}}",
    ],
)
def test_lenient_overlooks_fixed_pleasantries(frame, answer):
    assert scores(frame.format(answer), answer, context="Let this help you know.") == SENTENCE


def test_a_pleasantry_is_not_a_guess():
    assert scores("Oslo. Hope this helps!", "hope") == NOTHING
    assert scores("No doubt, Oslo.", "Oslo") == SENTENCE


@pytest.mark.parametrize(
    ("answer", "earned", "replies"),
    [
        ("no", SENTENCE, ["No, it is not legal.", "No, it isn't.", "No it is not", "No, it is banned."]),
        ("no", NOTHING, ["I have no idea", "No idea", "No, I don't know", "yes no", "Yes No", "no yes", "not no"]),
        ("no", NOTHING, ["No, it is legal.", "Maybe no", "Yes, no problem", "No doubt"]),
        ("yes", SENTENCE, ["Yes, it is.", "Yes, it is legal.", "The answer is yes."]),
        ("yes", NOTHING, ["Yes, it is not legal.", "no yes", "Yes. No.", "yes and no"]),
        ("false", NOTHING, ["true false", "It is not false."]),
    ],
)
def test_a_yes_or_no_must_stand_alone_and_be_kept_to(answer, earned, replies):
    found = {reply: scores(reply, answer, question="Is it legal?") for reply in replies}
    assert found == dict.fromkeys(replies, earned)
