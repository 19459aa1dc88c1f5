"""A photo over HTTP, at the address that comes beside its observation."""

from base64 import b64decode

import pytest

from qagym.tasks import Episode, get_task
from qagym.tasks.start import make_start
from tests.env_service.openenv.fronts import SUBMIT, Front, generic_client

TASK = "photo_review"


def picture(seed):
    episode = Episode.start(get_task(TASK), make_start(TASK, seed=seed))
    return episode.content(episode.view()["photo"]).data


def test_the_address_beside_an_observation_gives_its_photo_to_keep(front):
    reply = front.reset(task=TASK, seed=3)
    url = reply["metadata"]["image_url"]
    status, headers, body = front.request("GET", url)
    assert (status, body) == (200, picture(3))
    assert (headers["Content-Type"], headers["X-Content-Type-Options"]) == ("image/png", "nosniff")
    assert headers["Cache-Control"] == "private, max-age=31536000, immutable"
    assert front.get(url, **{"If-None-Match": headers["ETag"]}) == (304, b"")
    assert front.request("HEAD", url)[1]["Content-Length"] == str(len(body))
    assert front.step(reply, SUBMIT)[1]["metadata"] == {"image_url": url}
    assert url not in str(reply["observation"])
    assert "image_url" not in front.reset(task="fix_bboxes")["metadata"]


@pytest.mark.parametrize("spoil", [lambda url: url.replace("/files/", "/files/0"), lambda url: url.split("?")[0]])
def test_a_wrong_address_is_refused_and_not_kept(front, spoil):
    status, headers, body = front.request("GET", spoil(front.reset(task=TASK)["metadata"]["image_url"]))
    assert (status, headers["Cache-Control"], body["code"]) == (422, "no-store", "VALIDATION_ERROR")


def test_another_replica_serves_it_but_only_with_the_token(front):
    url = front.reset(task=TASK, seed=4)["metadata"]["image_url"]
    with Front("--token", "sesame") as guarded:
        assert guarded.get(url)[0] == 401
        assert guarded.get(url, Authorization="Bearer sesame") == (200, picture(4))


async def test_a_socket_gives_the_address_in_its_replies_and_its_state(front):
    async with front.socket() as socket:
        url = (await socket.ask("reset", {"task": TASK, "seed": 5}))["metadata"]["image_url"]
        assert (await socket.ask("state"))["image_url"] == url
    assert front.get(url) == (200, picture(5))


@pytest.mark.peer
def test_openenvs_client_finds_the_photo(front):
    with generic_client(front.url) as client:
        client.reset(task=TASK, seed=6)
        assert front.get(client.state()["image_url"]) == (200, picture(6))


def test_a_model_that_uses_mcp_is_sent_the_photo_and_not_its_address(front):
    params = {"name": "reset", "arguments": {"task": TASK, "seed": 7}}
    _, reply = front.post("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    text, image = reply["result"]["content"]
    assert (image["mimeType"], b64decode(image["data"])) == ("image/png", picture(7))
    assert "image_url" not in text["text"]
