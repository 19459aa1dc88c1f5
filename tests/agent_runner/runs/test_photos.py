import asyncio
import threading

from agent_runner.runs import photos
from qagym.client import EnvClient


async def test_a_run_that_is_stopped_writes_no_photo_after_it_has_cleared_them(env_address, tmp_path, monkeypatch):
    shrinking, go_on, shrunk = threading.Event(), threading.Event(), photos.shrunk
    monkeypatch.setattr(photos, "shrunk", lambda *given: shrinking.set() or (go_on.wait(60) and shrunk(*given)))
    async with EnvClient(env_address) as client:
        keeping = asyncio.create_task(photos.Keeper(tmp_path).keep(await client.reset("photo_review")))
        assert await asyncio.to_thread(shrinking.wait, 60)
        keeping.cancel()
        await asyncio.wait([keeping], timeout=0.2)
        go_on.set()
        await asyncio.wait([keeping])
        photos.clear(tmp_path)
    await asyncio.get_running_loop().shutdown_default_executor()
    assert keeping.cancelled() and not list(tmp_path.iterdir())
