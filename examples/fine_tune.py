"""Teaches SmolLM2-135M to search, answer and cite, on a CPU, and measures it on the test split before and after.

    python -m examples.fine_tune [--out runs/fine-tune]

It needs `pip install 'qagym[hf]'`. The baseline plays the train split, `qagym export --format sft` keeps the episodes
that earned a full score, and the model is fine-tuned on their replies. The test split has other worlds and phrasings.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import click

from agent_runner import StoredRun, compare, evaluate, model
from examples.small_endpoint import SMOLLM, SmallModel, serving, torch  # it says what to install
from qagym.errors import QagymError

TASK = "search_qa"
EASY = {"hops": 1, "top_k": 1, "passages": 100, "unanswerable": 0}
BATCH = 2
LEARNING_RATE = 2e-4


def measure(learner: SmallModel, name: str, episodes: int, out: Path) -> StoredRun:
    with serving(learner) as address:
        agent = model(name, base_url=address, temperature=0, max_tokens=48, tools=False)
        return evaluate(agent, TASK, settings=EASY, episodes=episodes, concurrency=1, out=out)


def rewarded_chats(episodes: int, out: Path) -> list[list[dict[str, Any]]]:
    run = evaluate("baseline", TASK, settings=EASY, split="train", episodes=episodes, out=out)
    export = [sys.executable, "-m", "agent_runner", "export", str(run.path), "--format", "sft", "--min-score", "1"]
    lines = subprocess.run(export, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    return [json.loads(line)["messages"] for line in lines]


def reply_loss(learner: SmallModel, chat: list[dict[str, Any]]) -> Any:
    """Over the replies alone, each with the token that ends it."""
    ids: list[int] = []
    own: list[int] = []
    for at, message in enumerate(chat):
        if message["role"] == "assistant":
            prompt = learner.prompt_ids(chat[:at])
            ids = [*prompt, *learner.tokenizer.encode(message["content"]), learner.tokenizer.eos_token_id]
            own += range(len(prompt), len(ids))
    tokens, places = torch.tensor(ids), torch.tensor(own)
    logits = learner.network(tokens[None], logits_to_keep=places - 1, use_cache=False).logits[0]
    return torch.nn.functional.cross_entropy(logits, tokens[places])


def fine_tune(learner: SmallModel, chats: list[list[dict[str, Any]]], bfloat16: bool) -> None:
    """One pass, with a rate that rises for five steps and then falls to 0."""
    learner.network.get_input_embeddings().requires_grad_(False)
    weights = [weight for weight in learner.network.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(weights, LEARNING_RATE, weight_decay=0, fused=True)
    order = torch.randperm(len(chats), generator=torch.Generator().manual_seed(0)).split(BATCH)
    for step, batch in enumerate(order):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / 5, 1 - step / len(order))
        total = 0.0
        for number in batch:
            with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
                loss = reply_loss(learner, chats[number]) / len(batch)
            loss.backward()
            total += loss.item()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        print(f"step {step + 1} of {len(order)}: loss {total:.3f}", flush=True)


@click.command(help=__doc__)
@click.option("--out", type=click.Path(path_type=Path), default="runs/fine-tune", help="A new folder.")
@click.option("--train", type=click.IntRange(1), default=200, help="Episodes for the baseline to play.")
@click.option("--test", type=click.IntRange(2), default=80, help="Episodes to measure the model on.")
@click.option("--bfloat16", is_flag=True, help="Train in mixed precision: faster only on a CPU that has it.")
def main(out: Path, train: int, test: int, bfloat16: bool) -> None:
    if out.exists():
        raise click.UsageError(f"{out} exists; give another --out")
    learner = SmallModel()
    chats = rewarded_chats(train, out / "baseline")
    if not chats:
        raise click.UsageError("no episode earned a full score; raise --train")
    print(before := measure(learner, SMOLLM, test, out / "before"), flush=True)
    fine_tune(learner, chats, bfloat16)
    learner.network.save_pretrained(out / "model")
    learner.tokenizer.save_pretrained(out / "model")
    print(after := measure(learner, "fine-tuned", test, out / "after"))
    compared = compare(before, after, html=out / "compare.html")
    gain, (low, high) = compared["overall"]["difference"], compared["overall"]["ci95"]
    print(*compared["verdicts"], f"The paired gain is {gain:+.3f} (95% interval {low:.3f} to {high:.3f}).", sep="\n")


if __name__ == "__main__":
    try:
        main()
    except QagymError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)
