"""A small chat model behind an OpenAI-compatible endpoint that gives token ids as vLLM does, for a machine with no GPU.

    python -m examples.small_endpoint [MODEL [PORT]]

It needs `pip install 'qagym[hf]'`. It answers one request at a time, on this machine only, and takes no tools.
"""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from inspect import signature
from typing import Any

import click

try:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache
except ModuleNotFoundError as missing:
    click.echo(f"Error: {missing.name} is not installed; pip install 'qagym[hf]'", err=True)
    sys.exit(2)

__all__ = ["SMOLLM", "SmallModel", "serving", "torch"]

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


class SmallModel:
    def __init__(self, name: str = SMOLLM) -> None:
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(name)
            self.network = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
        except (OSError, ValueError) as error:
            raise click.UsageError(f"cannot load the model {name}: {' '.join(str(error).split())}") from None
        # Releases of transformers differ in this.
        self._cache_name = "cache" if "cache" in signature(self.network.forward).parameters else "past_key_values"
        self.forget()

    def forget(self) -> None:
        """Drops the attention cache, which holds only for the weights that made it."""
        self._cache = DynamicCache()
        self._cached: list[int] = []

    def prompt_ids(self, messages: list[dict[str, Any]]) -> list[int]:
        return list(self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False))

    def complete(self, request: dict[str, Any]) -> dict[str, Any]:
        prompt, end = self.prompt_ids(request["messages"]), self.tokenizer.eos_token_id
        temperature = request.get("temperature", 1.0)
        reply: list[int] = []
        logprobs = []
        while len(reply) < request.get("max_tokens", 256) and end not in reply:
            scores = self._next(prompt + reply)
            reply.append(
                int(torch.multinomial((scores / temperature).softmax(0), 1) if temperature else scores.argmax())
            )
            logprobs.append({"token": self.tokenizer.decode(reply[-1]), "logprob": float(scores[reply[-1]])})
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": self.tokenizer.decode(reply, skip_special_tokens=True)},
            "finish_reason": "stop" if end in reply else "length",
            "logprobs": {"content": logprobs} if request.get("logprobs") else None,
        }
        body = {"choices": [choice], "usage": {"prompt_tokens": len(prompt), "completion_tokens": len(reply)}}
        if request.get("return_token_ids"):
            choice["token_ids"] = reply
            return body | {"prompt_token_ids": prompt}
        return body

    def _next(self, ids: list[int]) -> Any:
        """The log-probability of every token after these. What they share with the last call's is not run again."""
        most = min(len(self._cached), len(ids) - 1)
        shared = next((at for at in range(most) if self._cached[at] != ids[at]), most)
        if shared < len(self._cached):
            self._cache.crop(shared - len(self._cached))
        with torch.no_grad():
            out = self.network(torch.tensor([ids[shared:]]), logits_to_keep=1, **{self._cache_name: self._cache})
        self._cached = ids
        return out.logits[0, -1].log_softmax(0)


@contextmanager
def serving(model: SmallModel, port: int = 0) -> Iterator[str]:
    """Gives the endpoint's address."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if "tools" in request:
                status, body = 400, {"error": {"message": "tools are not supported"}}
            else:
                status, body = 200, model.complete(request)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, format: str, *args: Any) -> None:
            return

    model.forget()
    try:
        server = HTTPServer(("127.0.0.1", port), Handler)
    except OSError as error:
        raise click.UsageError(f"cannot listen on port {port}: {error.strerror}; give another") from None
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


@click.command(help=__doc__)
@click.argument("model", default=SMOLLM)
@click.argument("port", type=click.IntRange(0, 65535), default=8000)
def main(model: str, port: int) -> None:
    with serving(SmallModel(model), port) as address:
        print(f"Serving at {address}; give qagym --concurrency 1. Ctrl-C stops it.", flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
