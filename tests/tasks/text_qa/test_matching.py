"""What each kind of reply earns, under the lenient rule and under the strict one."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qagym import limits
from qagym.tasks.text_qa import partial
from qagym.tasks.text_qa.matching import judge
from qagym.tasks.text_qa.questions import EASY, HARD, MEDIUM
from qagym.v1 import text_qa_pb2 as pb

QUESTION = "What is the capital of Norway?"
CONTEXT = "Bergen is on the west coast. Today the capital is Oslo. Trondheim and Stavanger lie far from it."
NOTHING, SENTENCE, NEAR, EXACT = (0, 0), (0.5, 0), (0.5, 0.5), (1, 1)


def scores(reply, *answers, question="What is it?", context=""):
    """Lenient, then strict."""
    rules = (pb.PARTIAL_RULE_LENIENT, pb.PARTIAL_RULE_STRICT)
    problems = (pb.TextQaProblem(question=question, context=context, answers=answers, partial=rule) for rule in rules)
    return tuple(judge(problem, reply).score for problem in problems)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("  OSLO. ", "Oslo"),
        ("**Oslo**", "Oslo"),
        ("“Oslo”", "Oslo"),
        ("\ufeffOs\u200blo", "Oslo"),
        ("Ｏｓｌｏ", "Oslo"),
        ("Noether’s theorem", "Noether's theorem"),
        ("Zurich", "Zürich"),
        ("Zu\u0308rich", "Zürich"),
        ("STRASSE", "Straße"),
        ("Tromso", "Tromsø"),
        ("the Eiffel Tower", "Eiffel Tower"),
        ("U.S.", "US"),
        ("well known", "well-known"),
        ("salt & pepper", "salt and pepper"),
        ("1000", "1,000"),
        ("0.5", ".5"),
        ("5.0", "5"),
        ("−5", "-5"),
        ("１９６９", "1969"),
        ("๒๕๐๐", "2500"),
        ("1914-1918", "1914–1918"),
        ("100°C", "100 °C"),
        ("1 1/2", "1½"),
        ("a", "A"),
        ("A.", "A"),
        ("the the", "The The"),
        (" . ", "."),
        ("北京。", "北京"),
        ("308 分", "308分"),
        ("กรุงเทพ ", "กรุงเทพ"),
        ("to be, or not to be", "To Be or Not to Be"),
    ],
)
def test_spelling_does_not_spoil_an_exact_match(reply, answer):
    assert scores(reply, answer) == EXACT


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("314", "3.14"),
        ("31.4", "3.14"),
        ("3 14", "3.14"),
        ("3", "3.14"),
        ("5", "-5"),
        ("-5", "5"),
        ("−5", "5"),
        ("minus five", "5"),
        ("It is -5", "5"),
        ("答案是-5", "5"),
        ("5 degrees", "-5 degrees"),
        ("$5", "-$5"),
        ("5", ".5"),
        ("12", "1/2"),
        ("1 2", "12"),
        ("102", "10²"),
        ("1e5", "1e-5"),
        ("1.000", "1,000"),
        ("7", "007"),
        ("1970", "1970s"),
        ("5", "5 million"),
        ("million", "5 million"),
        ("5 million", "5"),
        ("5 billion", "5 million"),
        ("twenty-one", "twenty"),
        ("£5", "$5"),
        ("6 years", "5 years"),
        ("years", "5 years"),
        ("10-24", "24-10"),
        ("12 May 1950", "12 May 1951"),
        ("13 May 1951", "12 May 1951"),
        ("12 June 1951", "12 May 1951"),
        ("It was on June 12, 1951", "12 May 1951"),
        ("1950-1951", "1951"),
        ("1950 1951 1952", "1951"),
        ("between 1951 and 1960", "1951"),
        ("before 1951", "1951"),
        ("more than 5", "5"),
        ("Apollo 12", "Apollo 11"),
        ("World War I", "World War II"),
        ("World War II", "World War I"),
        ("Henry VII", "Henry VIII"),
        ("十五", "五"),
    ],
)
def test_a_wrong_number_sign_or_decimal_point_earns_nothing(reply, answer):
    assert scores(reply, answer) == NOTHING


def test_a_short_alias_does_not_excuse_a_wrong_day():
    assert scores("13 May 1951", "12 May 1951", "1951") == NOTHING


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("B. Armstrong", "Neil Armstrong"),
        ("Neil Young", "Neil Armstrong"),
        ("It was Lance Armstrong.", "Neil Armstrong"),
        ("Neil/Buzz Armstrong", "Neil Armstrong"),
        ("University of Bergen", "University of Oslo"),
        ("Ocean", "Pacific Ocean"),
        ("carbon monoxide", "carbon dioxide"),
        ("first law of thermodynamics", "second law of thermodynamics"),
        ("vitamin A", "vitamin C"),
        ("guilty", "not guilty"),
        ("C#", "C++"),
        ("O+", "O-"),
        ("Austria", "Australia"),
        ("Oslofjord", "Oslo"),
        ("南京", "北京"),
        ("京", "北京"),
        ("the", "The The"),
        ("the", "A"),
        ("It is a dog", "A"),
        ("A B", "B"),
        ("A B", "A"),
        ("A or B", "B"),
        ("A, B, C", "A"),
        ("It is Oslo", "It"),
        ("", "."),
        ("!", "."),
        ("the", "."),
        ("", "A"),
        ("  ", " "),
    ],
)
def test_another_answer_that_looks_alike_earns_nothing(reply, answer):
    assert scores(reply, answer) == NOTHING


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Armstrong", "Neil Armstrong"),
        ("Neil A. Armstrong", "Neil Armstrong"),
        ("Armstrong, Neil", "Neil Armstrong"),
        ("J. Turner", "Joseph Turner"),
        ("Mount Everest", "Everest"),
        ("in 1969", "1969"),
        ("eight", "8"),
        ("twenty-one", "21"),
        ("minus five", "-5"),
        ("spiders", "spider"),
        ("May 12th, 1951", "12 May 1951"),
        ("May 1951", "12 May 1951"),
        ("5", "5%"),
        ("Mercury", "Mercury (planet)"),
        ("北京", "北京市"),
        ("กรุงเทพ", "กรุงเทพมหานคร"),
    ],
)
def test_a_near_miss_earns_half_under_both_rules(reply, answer):
    assert scores(reply, answer) == NEAR


def test_strict_allows_an_added_word_only_where_the_context_has_it():
    assert scores("William Shakespeare", "Shakespeare") == SENTENCE
    assert scores("William Shakespeare", "Shakespeare", context="Kit Marlowe knew William Shakespeare well.") == NEAR
    assert scores("Marlowe Shakespeare", "Shakespeare", context="Kit Marlowe knew William Shakespeare well.") == NOTHING


@pytest.mark.parametrize("context", ["", CONTEXT])
@pytest.mark.parametrize(
    "reply",
    [
        "It is Oslo.",
        "The answer is Oslo",
        "Answer: Oslo",
        "Sure! Today, the capital of Norway is Oslo.",
        "I think it's Oslo",
        "The capital of Norway is Oslo.",
        "the capital of norway is oslo",
        "Oslo is the capital of Norway.",
        "Based on the passage, the capital of Norway is the city of Oslo.",
        "Oslo, of course, is the capital of Norway.",
        "Norway's capital is Oslo, which stands on a fjord.",
    ],
)
def test_a_plain_sentence_earns_half_under_lenient_only(reply, context):
    assert scores(reply, "Oslo", question=QUESTION, context=context) == SENTENCE


@pytest.mark.parametrize(
    ("question", "reply", "answer"),
    [
        ("When did it land?", "It landed on 20 July 1969.", "1969"),
        ("How many legs has it?", "It has eight legs.", "8"),
        ("What is pi?", "Pi is about 3.14.", "3.14"),
        ("Who found it?", "Alexander Fleming found it in London in 1928.", "Alexander Fleming"),
        ("Which option is right?", "The answer is A.", "A"),
        ("Which band was it?", "The band was The The.", "The The"),
        ("What was the verdict?", "The verdict was not guilty.", "not guilty"),
        ("Which band was it?", "The band was Dead or Alive.", "Dead or Alive"),
        ("Which colours has it?", "It has red, white and blue.", "red, white and blue"),
        ("Which city is not in Sweden?", "Oslo is not in Sweden.", "Oslo"),
        ("Is it Oslo or Bergen?", "It is Oslo.", "Oslo"),
        ("Was ist die Hauptstadt?", "Die Hauptstadt ist Berlin.", "Berlin"),
        ("中国的首都是哪里？", "中国的首都是北京。", "北京"),
        ("日本の首都はどこですか", "日本の首都は東京です。", "東京"),
        ("เมืองหลวงของไทยคืออะไร", "เมืองหลวงของไทยคือกรุงเทพ", "กรุงเทพ"),
    ],
)
def test_sentences_work_for_answers_of_every_kind(question, reply, answer):
    assert scores(reply, answer, question=question) == SENTENCE


JOINS = [
    " or ",
    " OR ",
    "/",
    " / ",
    ", ",
    ",",
    "\n",
    "; ",
    " | ",
    " and ",
    " & ",
    " + ",
    ". ",
    "? ",
    " - ",
    "、",
    " vs ",
]
FRAMES = ["{}", "It is {}.", "The capital of Norway is {}."]


@pytest.mark.parametrize("context", ["", CONTEXT])
@pytest.mark.parametrize("join", JOINS)
def test_two_guesses_earn_nothing_however_they_are_joined(join, context):
    for pair in (("Oslo", "Bergen"), ("Bergen", "Oslo")):
        for reply in (frame.format(join.join(pair)) for frame in FRAMES):
            for written in (reply, reply.lower(), reply.upper()):
                assert scores(written, "Oslo", question=QUESTION, context=context) == NOTHING, written


@pytest.mark.parametrize("context", ["", CONTEXT])
@pytest.mark.parametrize(
    "reply",
    [
        "Oslo (Bergen)",
        "Bergen (Oslo)",
        "Oslo Bergen",
        "oslo bergen",
        "Oslo-Bergen",
        "Bergen Trondheim Oslo",
        "It is Oslo Bergen Trondheim",
        '["Oslo", "Bergen"]',
        "1. Bergen\n2. Oslo",
        "- Oslo\n- Bergen",
        "Oslo, Bergen, Trondheim, Stavanger",
        "Oslo Norway, Bergen Norway",
        "in Oslo, in Bergen",
        "It is Oslo. It is Bergen.",
        "Oslo is the capital. Bergen is the capital.",
        "Oslo and Bergen are both the capital of Norway",
        "Probably Oslo, but it could be Bergen",
        "Oslo, if not Bergen",
        "Maybe Oslo",
        "Oslo or unanswerable",
        "not Oslo",
        "It is not Oslo.",
        "It isn’t Oslo",
        "Oslo is wrong",
        "Oslo is not the capital of Norway.",
        "Oslo? No.",
        "anything but Oslo",
        "a city other than Oslo",
        "Bergen rather than Oslo",
        "≠ Oslo",
        "nicht Oslo",
        "Oslo " * 20,
        "Oslo " + "the answer is " * 10,
        "Oslo " + "blah " * 400,
        "It is Oslo, which " + " ".join(f"word{n}" for n in range(30)),
        "",
        "the",
        QUESTION,
        CONTEXT,
    ],
)
def test_lists_hedges_denials_and_padding_earn_nothing(reply, context):
    assert scores(reply, "Oslo", question=QUESTION, context=context) == NOTHING


@pytest.mark.parametrize(
    "reply", ["Bergen Oslo", "It is Oslo bergen", "The capital of Norway is Oslo Bergen", "Oslo; on the west coast"]
)
def test_words_from_elsewhere_in_the_context_are_a_rival_whatever_their_form(reply):
    assert scores(reply, "Oslo", question=QUESTION, context=CONTEXT) == NOTHING


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("北京或上海", "北京"),
        ("北京还是上海", "北京"),
        ("北京、上海", "北京"),
        ("北京上海", "北京"),
        ("不是北京", "北京"),
        ("東京ではない", "東京"),
        ("ไม่ใช่กรุงเทพ", "กรุงเทพ"),
        ("กรุงเทพหรือเชียงใหม่", "กรุงเทพ"),
        ("Berlin oder Bonn", "Berlin"),
        ("not not guilty", "not guilty"),
        ("Dead or Alive or Blur", "Dead or Alive"),
        ("yes no", "yes"),
        ("yes, no", "no"),
        ("It is inflation, deflation", "inflation"),
    ],
)
def test_hedges_and_denials_are_seen_in_other_scripts_and_around_odd_answers(reply, answer):
    assert scores(reply, answer) == NOTHING


@pytest.mark.parametrize("context", ["Oslo is the capital.", "The capital is Oslo", "It is Oslo.", "首都是Oslo。"])
def test_a_pasted_context_earns_nothing_however_short(context):
    for reply in (context, context.upper(), f"Answer: {context}"):
        assert scores(reply, "Oslo", question=QUESTION, context=context) == NOTHING


@pytest.mark.parametrize(
    "reply", ["Which is larger, Oslo or Bergen?", "Oslo Bergen", "Oslo, Bergen", "Bergen is larger than Oslo", "Bergen"]
)
def test_a_question_that_offers_choices_cannot_be_echoed(reply):
    assert scores(reply, "Oslo", question="Which is larger, Oslo or Bergen?") == NOTHING
    assert scores(reply.lower(), "Oslo", question="Which is larger, Oslo or Bergen?") == NOTHING


@pytest.mark.parametrize("question", EASY + MEDIUM + HARD, ids=lambda question: question.source_id)
def test_built_in_questions_pay_for_a_sentence_and_not_for_a_denial_or_a_paste(question):
    def earned(reply):
        return scores(reply, *question.answers, question=question.question, context=question.context)

    assert earned(f"The answer is {question.answers[0]}.") == SENTENCE
    assert earned(f"It is not {question.answers[0]}.") == earned(question.context) == NOTHING


WORDS = "Oslo oslo Bergen or not the a A is in of 5 -5 3.14 May 1951 twenty one minus I 北 京 ไม่ ½ ² é"
PIECES = [*WORDS.split(), *"(),.:\n"]
PHRASES = st.lists(st.sampled_from(PIECES), max_size=7).map(" ".join) | st.text(max_size=12)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(reply=PHRASES, answer=PHRASES, question=PHRASES, context=PHRASES)
def test_any_text_is_scored_and_strict_never_pays_more(reply, answer, question, context):
    lenient, strict = scores(f"{reply} {answer}", answer, question=question, context=context)
    assert (lenient, strict) in (NOTHING, SENTENCE, NEAR, EXACT)
    assert scores(answer, answer) == (EXACT if answer.strip() else NOTHING)


def test_the_quick_refusal_of_unrelated_replies_agrees_with_the_full_rules():
    draw = random.Random(0)
    for _ in range(4000):
        reply, answer = (" ".join(draw.choices(PIECES, k=draw.randint(1, 3))) for _ in range(2))
        lenient, _ = scores(reply, answer)
        if lenient < 1:
            assert bool(lenient) == (partial.fault(reply, [answer], "What is it?", "", False) is None), (reply, answer)


@pytest.mark.parametrize(
    "unit", ["\u0e48\u0e38", "\u0301\u0316", "1,", "the ", " ", '" ', "(", "a'", "北", "Oslo, who "]
)
def test_very_large_texts_of_the_worst_kinds_are_scored(unit):
    big = unit * (limits.QUESTION_BYTES // 6 // len(unit.encode()))
    reply = ("It is Oslo " + unit * limits.ANSWER_CHARS)[: limits.ANSWER_CHARS]
    assert scores("not Oslo", "Oslo", "Oslo " + big, question=big, context=big) == NOTHING
    assert scores("not " + reply, "Oslo", question=big, context=big) == NOTHING
