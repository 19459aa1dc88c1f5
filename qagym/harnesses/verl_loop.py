"""verl's agent loop for tasks of several steps. Importing this registers it as `qagym`.

The model's tokens are kept as they were sampled, and are decoded only to be played. verl's own builder adds each
observation's tokens, with the mask at 0.
"""

import asyncio
from time import perf_counter
from typing import Any
from uuid import uuid4

from verl.experimental.agent_loop.agent_loop import AgentLoopBase, AgentLoopOutput, register

from qagym.harnesses import parquet
from qagym.harnesses.verl import LOOP, reward_info

__all__ = ["AgentLoop"]


@register(LOOP)
class AgentLoop(AgentLoopBase):
    async def run(self, sampling_params: dict[str, Any], priority: int = 0, **row: Any) -> AgentLoopOutput:
        rollout = await asyncio.to_thread(parquet.begin, row.get("extra_info"))
        config, messages = self.rollout_config, list(row["raw_prompt"])
        media = await self.process_multi_modal_info(messages)
        self._assert_mm_supported(bool(rollout.chat.jpeg))
        request = {
            "request_id": f"det-{priority}" if config.full_determinism else uuid4().hex,  # keeps it at one server
            "image_data": media.get("images"),
            "mm_processor_kwargs": self._get_mm_processor_kwargs(),
        }
        tokens = await self.ct_build_initial_tokens(messages, images=media.get("images"))
        mask: list[int] = []
        logprobs: list[float] | None = None
        extra: dict[str, Any] = {}
        turns, generating = 0, 0.0
        while True:
            room, began = config.response_length - len(mask), perf_counter()
            sampling = {**sampling_params, "max_tokens": min(room, sampling_params.get("max_tokens", room))}
            reply = await self.server_manager.generate(prompt_ids=tokens, sampling_params=sampling, **request)
            generating += perf_counter() - began
            turns += 1
            # The oldest weights that took part are the first turn's, and the newest are the last's.
            extra = reply.extra_fields | {key: extra[key] for key in extra if key != "max_global_steps"}
            said, chances = reply.token_ids[:room], reply.log_probs[:room] if reply.log_probs else None
            so_far = [] if logprobs is None and chances else logprobs
            merged, mask, logprobs = await self.ct_merge_assistant_token(tokens, said, mask, so_far, chances)
            tokens = merged.token_ids

            text = self.tokenizer.decode(said, skip_special_tokens=True)
            _, told = await asyncio.to_thread(rollout.play, text)
            if rollout.chat.done or turns == config.multi_turn.max_assistant_turns:
                break
            messages.append({"role": "assistant", "content": text})
            longer = await self.ct_merge_context_msg(messages, [*messages, *told], tokens, mask, logprobs)
            if len(longer[1]) >= config.response_length:
                break
            merged, mask, logprobs = longer
            tokens, messages = merged.token_ids, [*messages, *told]

        info = reward_info(await asyncio.to_thread(rollout.end))
        prompt_length = len(tokens) - len(mask)
        experts = reply.routed_experts
        return AgentLoopOutput(
            prompt_ids=tokens[:prompt_length],
            response_ids=tokens[prompt_length:],
            response_mask=mask,
            response_logprobs=logprobs,
            routed_experts=None if experts is None else experts[: len(tokens)],
            multi_modal_data=media,
            mm_processor_kwargs=request["mm_processor_kwargs"],
            reward_score=info["score"],
            num_turns=2 * turns,
            metrics={"generate_sequences": generating},
            extra_fields=extra | {"reward_extra_info": info, "turn_scores": [], "tool_rewards": []},
        )
