"""An endpoint that answers at once, and takes little of the cores: `python -m benchmarks.race.instant PORT FILE`.

FILE is JSON, with the reply to each question. A prompt ends with its question.
"""

import asyncio
import json
import re
import sys
from pathlib import Path

from qagym.serving.loop import run

_LENGTH = re.compile(rb"(?i)\r\ncontent-length: *(\d+)")


async def serve(port: int, replies: dict[str, str]) -> None:
    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while length := _LENGTH.search(await reader.readuntil(b"\r\n\r\n")):
                request = json.loads(await reader.readexactly(int(length[1])))
                prompt = request["messages"][-1]["content"]
                question = prompt.rpartition("Question: ")[2].removesuffix("Answer:").strip()
                body = json.dumps(_completion(request["model"], replies[question])).encode()
                head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
                writer.write(head.encode() + body)
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        finally:
            writer.close()

    await (await asyncio.start_server(converse, "127.0.0.1", port, backlog=1024)).serve_forever()


def _completion(model: str, text: str) -> dict[str, object]:
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 200, "completion_tokens": 5, "total_tokens": 205}
    return {"id": "c", "object": "chat.completion", "created": 0, "model": model, "choices": [choice], "usage": usage}


if __name__ == "__main__":
    run(serve(int(sys.argv[1]), json.loads(Path(sys.argv[2]).read_bytes())))
