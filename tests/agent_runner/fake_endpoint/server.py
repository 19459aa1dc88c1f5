"""The server, which counts its calls and puts the book's actions as its habits say."""

import asyncio
import json
import threading
import time
from collections import Counter

from aiohttp import web

from .book import book, guess, prompt_key
from .faults import CONTEXT_MESSAGES, FAULTS, HICCUPS, chat_fault, hiccup
from .providers import PROVIDERS, Azure
from .wire import MODEL, completion, error


class FakeEndpoint:
    def __init__(
        self,
        *faults,
        provider=None,
        thinks=0,
        context=None,
        latency=0.0,
        key=None,
        problems=4,
        script=None,
        keep=True,
        host="127.0.0.1",
        port=0,
        tls=None,
    ):
        """`script(body)`, plain or async, may answer in the model's place with a response, or pass with None."""
        assert set(faults) <= set(FAULTS), f"the faults are {FAULTS}"
        self.faults, self.latency, self.key, self.script = faults, latency, key, script
        self.provider = PROVIDERS[provider](thinks, context) if provider else None
        self.calls = self.in_flight = self.peak = 0
        self.answered = Counter()  # how often the model was paid for each prompt
        self.requests = []  # (the HTTP request, its body), if `keep`
        self._keep, self._address, self._tls = keep, (host, port), tls
        self._book = book(problems)
        self._hiccups = [fault for fault in faults if fault in HICCUPS]
        self._seen = set()
        self._first = self._last = None

    @property
    def variables(self):
        return {"API_BASE_URL": self.url, "MODEL_NAME": MODEL, "HF_TOKEN": self.key or "", "OPENAI_API_KEY": ""}

    def stats(self):
        counts = {"calls": self.calls, "answered": self.answered.total(), "prompts": len(self.answered)}
        seconds = self._last - self._first if self._last else 0.0  # from the first request to the last answer
        return {**counts, "in_flight": self.in_flight, "peak": self.peak, "seconds": seconds}

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result(30)
        return self

    def __exit__(self, *failure):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result(30)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        async def stats(request):
            return web.json_response(self.stats())

        app = web.Application(client_max_size=1 << 24)
        bases = ("/v1", "/openai/v1", "/openai/deployments/{name}")  # the last two are Azure's
        app.add_routes(
            [*(web.post(f"{base}/chat/completions", self._handle) for base in bases), web.get("/stats", stats)]
        )
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, *self._address, backlog=4096, ssl_context=self._tls).start()
        self.url = f"http{'s' * bool(self._tls)}://{self._address[0]}:{self._runner.addresses[0][1]}/v1"
        if isinstance(self.provider, Azure):
            self.url = self.url.removesuffix("/v1") + f"/openai/deployments/{MODEL}?api-version=2024-10-21"

    async def _handle(self, request):
        self._first = self._first or time.monotonic()
        self.calls += 1
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            body = json.loads(await request.read())
            if self._keep:
                self.requests.append((request, body))
            scripted = self.script(body) if self.script else None
            scripted = await scripted if asyncio.iscoroutine(scripted) else scripted
            refusal = self._refusal(request, body) if scripted is None else scripted
            if refusal is not None:
                return refusal
            prompt = prompt_key(body["messages"][-1]["content"])
            if self._hiccups and prompt not in self._seen:
                self._seen.add(prompt)
                return await hiccup(self._hiccups[len(self._seen) % len(self._hiccups)], request)
            self.answered[prompt] += 1
            await asyncio.sleep(self.latency)
            self._last = time.monotonic()
            message = self._message(self._book.get(prompt) or guess(prompt), body)
            if self.provider:
                return self.provider.respond(body, message)
            return completion(message, prompt_tokens=request.content_length // 4)
        finally:
            self.in_flight -= 1

    def _refusal(self, request, body):
        faults, messages = self.faults, body["messages"]
        if self.key and request.headers.get("Authorization") != f"Bearer {self.key}":
            return error(401, f"Incorrect API key provided: {request.headers.get('Authorization')}")
        if body["model"] != MODEL:
            return error(404, f"The model `{body['model']}` does not exist", code="model_not_found")
        if "no_max_tokens" in faults and "max_tokens" in body:
            return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "no_temperature" in faults and "temperature" in body:
            return error(400, "Unsupported value: only the default (1) is supported.", param="temperature")
        if "no_system" in faults and messages[0]["role"] == "system":
            return error(400, "System role not supported")
        if "no_tools" in faults and ("tools" in body or any(message["role"] == "tool" for message in messages)):
            return error(400, '"auto" tool choice requires --enable-auto-tool-choice to be set')
        if "small_context" in faults and (len(messages) > CONTEXT_MESSAGES or body.get("max_tokens", 0) > 2000):
            return error(400, "'max_tokens' is too large: this model's maximum context length is 4096 tokens")
        if fault := chat_fault(messages):
            return error(400, fault)
        return self.provider.refusal(request, body) if self.provider else None

    def _message(self, actions, body):
        faults, turn = self.faults, len(body["messages"])
        if "heeds_prompt" not in faults or "several actions" not in body["messages"][0]["content"]:
            actions = actions[: 3 if "several_calls" in faults else 1]
        calls = [{"name": a["action_type"], "arguments": {k: a[k] for k in a if k != "action_type"}} for a in actions]
        text = "\n".join(map(json.dumps, actions))
        message = {"content": None}
        if "fenced" in faults:
            message["content"] = f"```json\n{json.dumps(actions[0], indent=2)}\n```"
        elif "mentions" in faults:
            message["content"] = f'It is too early for {{"action_type": "submit"}}.\n```json\n{text}\n```'
        elif "prose" in faults:
            message["content"] = f"Looking at {{all}} of it, I choose {text} and hope that helps."
        elif "tool_tags" in faults:
            message["content"] = "".join(f"<tool_call>{json.dumps(call)}</tool_call>" for call in calls)
        elif "tools" not in body or "ignores_tools" in faults:
            message["content"] = actions[0].get("answer", text)
        elif "bare_calls" in faults:
            message["tool_calls"] = [{"function": call} for call in calls]
        else:
            functions = [{**call, "arguments": json.dumps(call["arguments"])} for call in calls]
            message["tool_calls"] = [
                {"id": f"call_{turn}_{n}", "type": "function", "function": f} for n, f in enumerate(functions)
            ]
        if "think" in faults:
            message["content"] = f'<think>Perhaps {{"action_type": "submit"}}? No.</think>\n{message["content"] or ""}'
        if "reasoning_content" in faults:
            message["reasoning_content"] = 'Perhaps {"action_type": "submit"}? No.'
        if "surrogates" in faults:
            said = message["content"] or ""
            message["content"] = f"\ud83d\n{'Answer: ' if 'answer' in actions[0] and '{' not in said else ''}{said}"
        if "content_parts" in faults:
            message["content"] = [{"type": "text", "text": message["content"] or ""}]
        return message
