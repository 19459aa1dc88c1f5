"""verl's own data set, agent loop worker and reward worker, with no Ray cluster, model weights or GPU.

In the place of vLLM, a generator reads the prompt's tokens back into a chat, and asks the test's endpoint.
"""

import asyncio
import os
import re
from pathlib import Path
from types import SimpleNamespace

from tests.conformance.drivers import main

PICTURE = "<|vision_start|><|image_pad|><|vision_end|>"
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.content is string %}{{ m.content }}{% else %}"
    "{% for part in m.content %}{{ part.text if part.type == 'text' else '" + PICTURE + "' }}{% endfor %}{% endif %}"
    "<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
TURN = re.compile(r"<\|im_start\|>(\w+)\n(.*?)<\|im_end\|>\n", re.DOTALL)


def model_folder(sees):
    """A Qwen's configuration, and a tokenizer made on the spot."""
    import tokenizers
    import transformers

    pieces = tokenizers.ByteLevelBPETokenizer()
    special = ["<pad>", "<|im_start|>", "<|im_end|>", *re.findall("<.*?>", PICTURE), "<|video_pad|>"]
    pieces.train_from_iterator([__doc__, '{"action_type": "answer"}'] * 2, vocab_size=400, special_tokens=special)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(pieces.to_str()), pad_token="<pad>", eos_token="<|im_end|>"
    )
    tokenizer.chat_template = TEMPLATE
    folder = Path("seeing" if sees else "reading").absolute()
    if sees:
        images, videos = transformers.Qwen2VLImageProcessor(), transformers.Qwen2VLVideoProcessor()
        transformers.Qwen2VLProcessor(images, tokenizer, videos, TEMPLATE).save_pretrained(folder)
        ids = {"vision_start_token_id": 3, "image_token_id": 4, "vision_end_token_id": 5, "video_token_id": 6}
        config = transformers.Qwen2VLConfig(architectures=["Qwen2VLForConditionalGeneration"], **ids)
    else:
        tokenizer.save_pretrained(folder)
        config = transformers.Qwen2Config(architectures=["Qwen2ForCausalLM"])
    config.save_pretrained(folder)
    return folder


class Generator:
    """It writes a character at a time, as no tokenizer would, and gives each token the log-probability -id."""

    def __init__(self):
        from openai import AsyncOpenAI

        self.client = AsyncOpenAI(base_url=os.environ["API_BASE_URL"], api_key="none")
        self.written, self.pictures = {}, []

    async def generate(self, request_id, *, prompt_ids, sampling_params, image_data=None, **rest):
        from verl.workers.rollout.replica import TokenOutput

        text = re.sub(r"<\|vision_start\|>.*<\|vision_end\|>", "", self.tokenizer.decode(prompt_ids))
        assert TURN.sub("", text) == "<|im_start|>assistant\n"
        chat = [{"role": role, "content": content} for role, content in TURN.findall(text)]
        reply = await self.client.chat.completions.create(model=os.environ["MODEL_NAME"], messages=chat)
        ids = [token for char in reply.choices[0].message.content for token in self.tokenizer.encode(char)]
        ids = [*ids, self.tokenizer.eos_token_id][: sampling_params.get("max_tokens")]
        self.written.setdefault(request_id, []).extend(ids)
        self.pictures.append(len(image_data or ()))
        return TokenOutput(token_ids=ids, log_probs=[-float(token) for token in ids])


async def rolled_out(files, sees, overrides):
    import hydra
    import verl
    from verl.experimental.agent_loop.agent_loop import AgentLoopWorker
    from verl.experimental.reward_loop.reward_loop import RewardLoopWorker
    from verl.utils.dataset.rl_dataset import RLHFDataset, collate_fn

    with hydra.initialize_config_dir(str(Path(verl.__file__).parent / "trainer" / "config"), version_base=None):
        own = [f"actor_rollout_ref.model.path={model_folder(sees)}", "actor_rollout_ref.rollout.name=vllm"]
        config = hydra.compose("ppo_trainer", [*own, "actor_rollout_ref.rollout.calculate_log_probs=true", *overrides])
    generator = Generator()
    rewarder = SimpleNamespace(compute_score=SimpleNamespace(remote=RewardLoopWorker(config).compute_score))
    worker = AgentLoopWorker(config, generator, reward_loop_worker_handles=[rewarder])
    generator.tokenizer = worker.tokenizer
    rows = RLHFDataset(files, worker.tokenizer, config.data, worker.processor)
    out = await worker.generate_sequences(verl.DataProto.from_single_dict(collate_fn([*rows])))

    masks = out.batch["response_mask"].bool()
    return {
        "rewards": out.batch["rm_scores"].sum(1).tolist(),
        "scores": out.non_tensor_batch["acc"].tolist(),
        "trained_on": [ids[mask].tolist() for ids, mask in zip(out.batch["responses"], masks, strict=True)],
        "logprobs": [row[mask].tolist() for row, mask in zip(out.batch["rollout_log_probs"], masks, strict=True)],
        "written": [*generator.written.values()],
        "pictures": generator.pictures,
        "pixels": ["pixel_values" in inputs for inputs in out.non_tensor_batch.get("multi_modal_inputs", ())],
    }


def do(job):
    from qagym.harnesses.verl import write_prompts

    files = [f"{job['name']}-{n}.parquet" for n in range(len(job["files"]))]
    for path, options in zip(files, job["files"], strict=True):
        write_prompts(path, **options)
    return asyncio.run(rolled_out(files, job.get("sees"), job["overrides"]))


main(do)
