"""Text QA from rules version 2: answers that are marked, chosen, or written as another date or amount."""

from itertools import product

from qagym.tasks import get_task
from tests.stored.pins.questions import METRICS, RULES, answered, invented, verdict
from tests.stored.pins.records import Dice, posed, start
from tests.stored.pins.replies import STRANGERS, any_reply

# @ is the reply that is marked, and % another.
MARKS = (
    *("<answer>@</answer>", "<answer>@", "[ANSWER]@[/ANSWER]", "<final_answer>@</final_answer> %", "\\boxed{@}"),
    *("$\\boxed{\\text{@}}$", "\\boxed{%} or \\boxed{@}", "\\boxed{%}. No: \\boxed{@}", '{"answer": "@"}', "**@**"),
    *("{'why': '%', 'final_answer': '@'}", '```json\n{"answer": ["@", "%"]}', "Final answer: @", "%\n#### @", "`@`"),
    *("**Answer:** @, because %", "The answer is @. % is not.", "Many think the answer is @", "答案：@", "A: @"),
    *("Answer: %. Wait, it's @", "Answer: @ or %", "Answer:\n- @\n- %", "<think>%</think>@", "%</think>@<|im_end|>%"),
    *("<think>@", "<think>\\boxed{@}", "<think>Answer: @</think>", "<|channel|>final<|message|>@<|return|>"),
)
# Spellings of one value, and some that look like it. Each is tried as the reply to each.
VALUES = (
    "4 March 2021|March 4th, 2021|2021-03-04|4/3/2021|Thursday the 4th of Mar 2021|2021年3月4日|March 2021|25.3.2021",
    "3:30 pm|15:30|3.30 P.M.|3:30|2010-13|2010 to 2013|from 2010 to 2013|2010-11|2010-2011|44 BC|44 b.c.e.|44 AD|44",
    "$5 million|5m dollars|USD 5,000,000|five million|€5mn|5000k|5 m|500 cm|5 metres|5 km|5 km/h|5 kph|5%|5 per cent",
    "90 minutes|1 hour 30 minutes|1.5 h|one half|1/2|0.5|2/4|x = 1/2|a hundred and one|101st|3.10|3.1|007|7|7 lb|£7",
    "Mt. Orsk|Mount Orsk|St Orsk|Saint Orsk|Orsk St.|Orsk Street|Orsk II|Orsk 2|U.S.A.|United States|WWI|World War I",
    "John F. Orsk|Orsk|J. Orsk|John Orsk Jr.|John Orsk Junior|Neil Orsk|West Orsk|Orsk, Russia|Orsk, Tamm|Orsk (Tamm)",
)
ASKED = ("What?", "How many metres?", "Which version?")
CHOICE = "Which is largest?\nA) Mars\nB) Jupiter\nC) Jupiter and Mars\n\nReply with one letter: A, B or C."
CHOSEN = (
    "B|b|(B)|B) Jupiter|B) Mars|Jupiter|Mars|Jupiter and Mars|A|A or B|B, or maybe C|B. Jupiter is the largest."
    "|I choose option B|B because A is small|B\nC|A planet: B|Not A|yes|Yes, it is.|No.|So, yes.|True|yes or no"
)


def marked(version):
    dice = Dice("marks")
    for index, mark in product(range(get_task("text_qa", version).size(invented())), MARKS):
        settings = {"answer_format": dice.pick(("alone", "tag", "box", "label")), "partial": dice.pick(list(RULES))}
        episode = start("text_qa", version, invented(), index=index, settings=settings)
        problem = episode.trajectory.problem.text_qa
        said = dice.pick((dice.pick(problem.answers or ["unanswerable"]), any_reply(dice, problem)))
        reply = mark.translate({ord("@"): said, ord("%"): dice.pick(STRANGERS)})
        yield [posed(episode), answered(episode, reply)]


def values(version):
    dice = Dice("values")
    for group in VALUES:
        for answer, reply in product(group.split("|"), repeat=2):
            asked = {"question": dice.pick(ASKED), "answers": [answer], "metric": METRICS[0]}
            yield verdict(version, dice.pick((reply, reply, f"It is {reply}.")), dice.pick(list(RULES)), **asked)


def choices(version):
    questions = ((CHOICE, ["B", "Jupiter"]), ("Is Orsk a town?", ["yes"]), ("Orsk is a fox. True or false?", ["false"]))
    for (question, answers), reply, rule in product(questions, CHOSEN.split("|"), RULES):
        yield verdict(version, reply, rule, question=question, answers=answers, metric=METRICS[0])


GROUPS = {"marks/forms": marked, "marks/values": values, "marks/choices": choices}
