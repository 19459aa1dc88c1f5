"""A conversation together with its episode."""

import asyncio
from collections.abc import Iterator
from inspect import isawaitable, iscoroutinefunction
from typing import TYPE_CHECKING, Any, Self

from qagym.chat.conversation import Conversation
from qagym.chat.pictures import data_url, in_parts, jpeg, picture_in, text_only, with_url
from qagym.chat.replies import Message, read_message, reasoning_fields, said_in
from qagym.errors import Ended, InvalidInput, shown
from qagym.v1.episode_pb2 import Action

if TYPE_CHECKING:
    from qagym.client import RemoteEpisode
    from qagym.problems import AnyEpisode


class Chat:
    """Send `messages` and `tools` to a model and `play` its reply, until `done`.

    The episode is in this process or at an env service. With `send_reasoning`, replies keep the reasoning that some
    providers want back. The other options are those of `Conversation`.
    """

    def __init__(self, episode: "AnyEpisode | RemoteEpisode", *, send_reasoning: bool = False, **options: Any) -> None:
        self.episode = episode
        self.rewards: list[float] = []  # of each step that was played here
        self._conversation = Conversation(episode.task, **options)
        self._told = [] if episode.done else self._conversation.tell(episode.observation)
        self._playing = False
        self._send_reasoning = send_reasoning
        self._picture = picture_in(self._told)
        self._jpeg: bytes | None = None

    @classmethod
    async def open(cls, episode: "RemoteEpisode", **options: Any) -> Self:
        """For an episode of the async `EnvClient`, whose picture has to be awaited."""
        chat = cls(episode, **options)
        if picture := chat._picture:
            chat._jpeg = await asyncio.to_thread(jpeg, await episode.content(picture["name"]), picture)
        return chat

    @property
    def jpeg(self) -> bytes | None:
        """The picture that goes with the first user's message, if the task shows one."""
        if self._picture and self._jpeg is None:
            fetch: Any = self.episode
            if iscoroutinefunction(fetch.step):
                raise InvalidInput("this async episode shows a picture; begin with `await Chat.open(episode)`")
            self._jpeg = jpeg(fetch.content(self._picture["name"]), self._picture)
        return self._jpeg

    @property
    def text_messages(self) -> list[Message]:
        """`messages` without the picture, for a trainer that takes that apart."""
        return [*map(text_only, (*self._conversation.messages, *self._told))]

    @property
    def messages(self) -> list[Message]:
        """The chat so far, as OpenAI's API takes it."""
        chat = [*self._conversation.messages, *self._told]
        return [*map(in_parts, with_url(chat, data_url(image)))] if (image := self.jpeg) else chat

    @property
    def tools(self) -> list[Message]:
        return self._conversation.tools

    @property
    def done(self) -> bool:
        return self.episode.done

    def play(self, reply: object) -> float:
        """Takes each action in a reply, which is text or an assistant's message, and gives what they earned."""
        if iscoroutinefunction(self.episode.step):
            raise InvalidInput("this episode is an async client's; use `await chat.aplay(reply)`")
        step: Any = self.episode.step
        before = len(self.rewards)
        for action in self._actions(reply):
            self.rewards.append(step(action))
        return sum(self.rewards[before:])

    async def aplay(self, reply: object) -> float:
        """`play`, for an episode of the async `EnvClient`."""
        before = len(self.rewards)
        for action in self._actions(reply):
            reward = self.episode.step(action)
            self.rewards.append(await reward if isawaitable(reward) else reward)
        return sum(self.rewards[before:])

    def _actions(self, reply: object) -> Iterator[Action]:
        """Each is to be taken before the next is asked for."""
        episode, conversation = self.episode, self._conversation
        if episode.done:
            raise Ended("the episode has ended and takes no more replies; begin another")
        if self._playing:
            raise InvalidInput("an earlier reply is still being played, or failed part-way; begin the episode again")
        sent = _fields(reply)
        message = conversation.as_it_came(read_message(sent, len(self.text_messages))[0], said_in(sent))
        messages = [*self._told, message | (reasoning_fields(sent) if self._send_reasoning else {})]
        self._playing = True
        while messages:
            self._told = []
            yield conversation.record(messages)
            if not episode.done:
                self._told = conversation.tell(episode.observation, episode.reward)
            messages = [] if conversation.wants_reply else self._told
        self._playing = False


def _fields(reply: Any) -> Message:
    if isinstance(reply, str):
        return {"content": reply}
    fields = reply.model_dump() if hasattr(reply, "model_dump") else reply  # as the openai package gives one
    if not isinstance(fields, dict) or not fields.keys() & {"content", "tool_calls"}:
        raise InvalidInput(
            f"the reply is {shown(reply)}; give the model's text, or its message with content or tool_calls"
        )
    return fields
