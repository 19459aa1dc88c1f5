"""Real models in the runner's own process. They need torch, transformers and timm, and download about 720 MB."""

import json

import pytest

from agent_runner.agents.agent import Misconfigured
from agent_runner.agents.extractive import ExtractiveAgent
from qagym.tasks import get_task
from qagym.tasks.annotation.photos.conventions import CONVENTIONS
from tests import needs
from tests.agent_runner.command import lines_of, qagym
from tests.agent_runner.llm_runs import finish, start, summary_of

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]

DETECTOR = "facebook/detr-resnet-50"
SQUAD_MODEL = "distilbert/distilbert-base-cased-distilled-squad"


@pytest.fixture(scope="module", autouse=True)
def libraries():
    needs.package("torch")
    needs.package("transformers")


def test_distilbert_on_500_squad_questions_is_near_its_model_card(tmp_path):
    # The file is in order of topic, so its first 500 questions are all about one football game.
    articles = json.loads(needs.shared_data("squad/dev-v1.1.json").read_text())["data"]
    asked = [(p["context"], qa) for article in articles for p in article["paragraphs"] for qa in p["qas"]]
    paragraphs = [{"context": context, "qas": [qa]} for context, qa in asked[:: len(asked) // 500][:500]]
    sample = tmp_path / "sample.json"
    sample.write_text(json.dumps({"version": "1.1", "data": [{"title": "sample", "paragraphs": paragraphs}]}))
    summary = summary_of({}, tmp_path / "run", "text_qa", "--dataset", sample, "--agent", f"hf:{SQUAD_MODEL}")
    assert (summary["episodes"], summary["failed"]) == (500, 0)
    assert summary["f1"] == pytest.approx(87, abs=3)


@pytest.fixture(scope="module")
def reader():
    return ExtractiveAgent(SQUAD_MODEL)


async def answer(agent, question, context, task_description=""):
    observation = {"question": question, "context": context, "task_description": task_description}
    return (await agent.player(get_task("text_qa"), "", ()).act(observation, None)).action.answer.answer


async def test_an_answer_is_found_many_windows_into_a_context(reader):
    context = "The weather stayed mild all week. " * 350 + "The bridge was designed by Ada Moreno. It rained."
    assert await answer(reader, "Who designed the bridge?", context) == "Ada Moreno"


async def test_a_very_long_question_is_cut_to_leave_room_for_the_context(reader):
    question = "Who designed the bridge? " + "Please tell me. " * 300
    assert "Moreno" in await answer(reader, question, "The bridge was designed by Ada Moreno.")


async def test_it_abstains_only_where_the_task_allows(reader):
    assert await answer(reader, "Who?", "", 'If the context does not give it, reply "unanswerable".') == "unanswerable"
    assert await answer(reader, "Who?", "") == ""


async def test_a_task_with_no_context_stops_the_run(reader):
    with pytest.raises(Misconfigured, match="fix_bboxes has none"):
        await reader.player(get_task("fix_bboxes"), "", ()).act({}, None)


def test_a_folder_with_no_model_is_refused_by_name(tmp_path):
    with pytest.raises(Misconfigured, match="cannot load the model"):
        ExtractiveAgent(str(tmp_path))


def test_distilbert_reads_what_one_search_returns_on_pooled_squad(tmp_path):
    flags = ("--dataset", needs.shared_data("squad/dev-v1.1.json"), "--sample", 200, "--agent", f"hf:{SQUAD_MODEL}")
    summary = summary_of({}, tmp_path, "search_qa", *flags)
    assert (summary["graded"], summary["searches"], summary["invalid_actions"]) == (200, 1, 0)
    assert summary["f1"] > 60 and summary["evidence_f1"] > 0.7


def test_detr_reviews_real_photos_live_as_its_stored_detections_do(tmp_path):
    needs.package("timm")
    folder = needs.shared_data("photos/coco")
    stored = f"detections:{folder / 'detr-detections.json'}"
    live, from_file = (
        summary_of({}, tmp_path / name, "photo_review", "--dataset", folder, "--agent", agent)
        for name, agent in {"live": f"hf:{DETECTOR}", "stored": stored}.items()
    )
    assert (live["graded"], live["agent_errors"], live["invalid_actions"]) == (31, 0, 0)
    assert live["gap_closed"] > 0 and live["gap_closed"] == pytest.approx(from_file["gap_closed"], abs=0.1)


def test_qwens_own_processor_leaves_the_size_that_it_is_sent_alone():
    resize = needs.package("transformers.models.qwen2_vl.image_processing_qwen2_vl").smart_resize
    for size in [(640, 480), (4032, 3024), (3000, 3000), (16, 16), (8000, 40)]:
        width, height = CONVENTIONS["qwen2.5"].size(size, None)
        assert resize(height, width) == (height, width)


def test_exported_log_probabilities_are_those_of_one_forward_pass_over_the_exported_ids(tmp_path):
    import torch

    from examples.small_endpoint import SMOLLM, SmallModel, serving

    small = SmallModel()
    torch.manual_seed(0)
    flags = ("--agent", "llm", "--token-ids", "--temperature", 1, "--max-tokens", 24, "--concurrency", 1)
    chosen = ("search_qa", "fix_bboxes", "--set", "hops=1", "--set", "objects=4", "--episodes", 1, "--tools", "off")
    with serving(small) as address:
        qagym("run", *chosen, *flags, "--base-url", address, "--model", SMOLLM, "--out", tmp_path)
    lines = [json.loads(line) for line in qagym("export", tmp_path, "--format", "tokens").stdout.splitlines()]

    gaps, replies = [], []
    for line in lines:
        ids, mask = torch.tensor(line["prompt_ids"] + line["response_ids"]), torch.tensor(line["response_mask"])
        with torch.no_grad():
            scores = small.network(ids[None]).logits[0, -len(mask) - 1 : -1].log_softmax(-1)
        again = scores.gather(1, ids[-len(mask) :, None])[:, 0]
        gaps += (again - torch.tensor(line["response_logprobs"]))[mask == 1].abs().tolist()
        replies.append(1 + int((mask.diff() == 1).sum()))
    print(f"{len(gaps)} tokens, in lines of {replies} replies: the largest difference is {max(gaps):.1e}")
    turns = [turn for line in lines_of(tmp_path) for turn in line["turns"]]
    assert len(gaps) == sum(turn["completion_tokens"] for turn in turns)
    assert max(replies) > 2 and max(gaps) < 1e-3


def test_the_fine_tuning_example_changes_the_models_replies_and_compares_its_runs(tmp_path):
    """On a few episodes. Its full run is too long for a test."""
    done = finish(start({}, "-m", "examples.fine_tune", "--out", tmp_path / "out", "--train", 4, "--test", 2))
    assert done.returncode == 0 and "On 2 shared problems" in done.stdout, done.stderr
    assert "The paired gain is" in done.stdout
    before, after = (lines_of(tmp_path / "out" / name)[0]["turns"][0]["messages"] for name in ("before", "after"))
    assert before[:-1] == after[:-1] and before[-1] != after[-1]
