"""search_qa, from rules version 2: its worlds, what a search finds in them, and what answers and citations earn."""

from itertools import product

from qagym.datasets import digest
from qagym.tasks import get_task
from tests.stored.pins.records import Dice, graded, posed, start, step
from tests.stored.pins.replies import STRANGERS, reshaped, span

NONSENSE = ("no idea", {"action_type": "search", "query": " "}, {"action_type": "search", "query": "x " * 3000}, {})


def script(dice, episode):
    """Follows names from one passage to the next, and then answers and cites well or badly."""
    problem, found = episode.trajectory.problem.search_qa, []
    query = problem.question
    for _ in range(int(dice.between(0, episode.max_steps + 1))):
        search = {"action_type": "search", "query": query}
        yield dice.pick((search, search, search, f"<search>{query}</search>", dice.pick(NONSENSE)))
        found += episode.view()["results"]
        query = dice.pick(found)["text"] if found and dice.draw() < 0.7 else span(dice, problem.question, 5)
    right, seen = dice.pick(problem.answers or ["unanswerable"]), [passage["id"] for passage in found]
    pasted = f"{right}. {dice.pick(found)['text']}" if found else ""
    said = dice.pick((*[right] * 4, f"It is {right}.", reshaped(dice, right), pasted, "unanswerable", *STRANGERS[:2]))
    cited = dice.pick((*[problem.supporting_ids[:]] * 3, problem.supporting_ids[1:], seen[:20], seen[:1] * 2, ["a1"]))
    answer = {"action_type": "answer", "answer": said, "citations": cited}
    yield dice.pick((answer, answer, f"<answer>{said} [{', '.join(cited)}]</answer>"))


def played(dice, episode):
    record = posed(episode)
    for reply in script(dice, episode):
        record += [step(episode, reply), episode.view()]
        if episode.ended:
            break
    return [*record, posed(episode), graded(episode.trajectory)]


def problems(version):
    for split, passages, hops, index in product(("test", "train"), (100, 1000), range(1, 7), range(30)):
        settings = {"passages": passages, "hops": hops, "unanswerable": 0.2}
        yield posed(start("search_qa", version, index=index, split=split, settings=settings))
    for seed, index in ((None, None), (1, 10**6), (2**64 - 1, 3)):
        yield posed(start("search_qa", version, seed=seed, index=index))


def generated_play(version):
    dice = Dice("searches")
    for index in range(200):
        settings = {"hops": dice.pick(("1", "1-2", "2-4")), "top_k": dice.pick((1, 5, 20)), "passages": 1000}
        settings |= {"unanswerable": dice.pick((0, 0.3)), "partial": dice.pick(("lenient", "strict"))}
        yield played(dice, start("search_qa", version, index=index, settings=settings))


def listed_play(dataset, version):
    dice = Dice("listed searches")
    yield digest(dataset)
    for index in range(get_task("search_qa", version).size(dataset)):
        yield played(dice, start("search_qa", version, dataset, index=index))


GROUPS = {"searches/problems": problems, "searches/play": generated_play}
