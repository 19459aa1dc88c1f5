"""Action dicts, `{"action_type": NAME, FIELD: VALUE}`, to and from the contract's typed actions.

The fields and their types are read from the messages, so agents, LLM tools and the HTTP front cannot drift
from the contract. Only shape is checked here. Whether an action makes sense is for the task's rules.
"""

import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import DecodeError, Message

from qagym import limits
from qagym.errors import InvalidInput, QagymError, TooLarge, clean_text, listed, shown
from qagym.v1.episode_pb2 import Action, Unparsed

_JSON_TYPES = {
    Field.CPPTYPE_STRING: "string",
    Field.CPPTYPE_BOOL: "boolean",
    Field.CPPTYPE_DOUBLE: "number",
    Field.CPPTYPE_FLOAT: "number",
    Field.CPPTYPE_INT32: "integer",
    Field.CPPTYPE_INT64: "integer",
    Field.CPPTYPE_UINT32: "integer",
    Field.CPPTYPE_UINT64: "integer",
}
_EXACT_TYPES = {"boolean": bool, "number": float, "integer": int, "string": None}  # text always needs cleaning
_LIST_ITEMS = 1024
_REASON_CHARS = 500


@dataclass(frozen=True)
class ActionType:
    """One kind of action. Its message has only strings, numbers, booleans and lists of them."""

    name: str
    message: type[Message]
    description: str
    field_descriptions: Mapping[str, str] = field(default_factory=dict)
    optional: tuple[str, ...] = ()  # fields that a tool call may leave out
    # For a field that takes more than its own JSON type. A reader is given None if the field is missing.
    readers: Mapping[str, Callable[[object], object]] = field(default_factory=dict)
    fields_lead: str = "it takes"  # before its fields in an error, which agents see and so a released version keeps
    finishes: bool = False  # it takes no fields, and says only that the agent's work is done
    reveals: bool = False  # it is taken for what it shows, so a reply cannot go on to use that unseen
    recorded: tuple[str, ...] = ()  # fields that the rules write into the trajectory, and agents know nothing of

    @cached_property
    def fields(self) -> dict[str, tuple[str, bool]]:
        """Each field's JSON type, and whether it is a list of that."""
        own = (f for f in self.message.DESCRIPTOR.fields if f.name not in self.recorded)
        return {f.name: (_JSON_TYPES[f.cpp_type], f.is_repeated) for f in own}

    @cached_property
    def arm(self) -> str:
        """The arm of `Action` that carries it."""
        own = (f.name for f in Action.DESCRIPTOR.fields if f.message_type is self.message.DESCRIPTOR)
        return next(own, "custom")

    def schema(self) -> dict[str, Any]:
        """The JSON Schema of its fields."""
        properties: dict[str, dict[str, Any]] = {}
        for name, (kind, repeated) in self.fields.items():
            properties[name] = {"type": "array", "items": {"type": kind}} if repeated else {"type": kind}
            if name in self.field_descriptions:
                properties[name]["description"] = self.field_descriptions[name]
        required = [name for name in properties if name not in self.optional]
        return {"type": "object", "properties": properties, "required": required}


def parse_action(types: Sequence[ActionType], reply: object) -> Action:
    """The action that a dict stands for. A field that is None counts as absent."""
    if not isinstance(reply, (dict, Mapping)):  # a plain dict is much quicker to recognise
        raise InvalidInput(f"an action is a dict with an action_type ({_names(types)}), not {shown(reply)}")
    name = reply.get("action_type")
    for kind in types:
        if (name is None and len(types) == 1) or (isinstance(name, str) and kind.name == name):
            break
    else:
        choice = _names(types) if len(types) == 1 else f"one of {_names(types)}"
        raise InvalidInput(f"action_type is {'missing' if name is None else shown(name)}; use {choice}")

    values: dict[str, Any] = {}
    readers = kind.readers
    for key, value in reply.items():
        if key == "action_type" or value is None:
            continue
        if key not in kind.fields:
            if key in kind.recorded:
                continue
            raise InvalidInput(f"{kind.name} has no field {shown(key)}; {kind.fields_lead} {listed(kind.fields)}")
        if key not in readers:
            json_type, repeated = kind.fields[key]
            values[key] = _list(key, json_type, value) if repeated else _scalar(key, json_type, value)
    for key in readers:
        values[key] = readers[key](reply.get(key))
    action = _build(kind, values)
    checked_size(action, InvalidInput)
    return action


def plain_field(types: Sequence[ActionType]) -> str | None:
    """The field that a reply in plain text fills, if the only action is one string."""
    if len(types) == 1 and list(types[0].fields.values()) == [("string", False)]:
        return next(iter(types[0].fields))
    return None


def checked_size(action: Action, refusal: type[QagymError] = TooLarge) -> int:
    """The bytes that an action from outside takes, if that is within the limit."""
    size = action.ByteSize()
    if size > limits.ACTION_BYTES:
        raise refusal(f"the action takes {size} bytes; the limit is {limits.ACTION_BYTES}")
    return size


def is_foreign(types: Sequence[ActionType], action: Action) -> bool:
    """Whether it is an `Any` that holds none of these. Parsing an action leaves that unchecked."""
    if not action.HasField("custom"):
        return False
    own = {kind.message.DESCRIPTOR.full_name: kind.message for kind in types}
    try:
        own[action.custom.TypeName()].FromString(action.custom.value)
    except (KeyError, DecodeError):
        return True
    return False


def action_dict(types: Sequence[ActionType], action: Action) -> dict[str, Any]:
    """The reverse of `parse_action`. An unparsed action has the type "unparsed"."""
    arm = action.WhichOneof("kind")
    if arm is None:
        return {"action_type": None}
    name: str = arm
    message: Message = getattr(action, arm)
    hidden: tuple[str, ...] = ()
    for kind in types:
        if arm == "custom" and action.custom.TypeName() == kind.message.DESCRIPTOR.full_name:
            message = kind.message.FromString(action.custom.value)
        if isinstance(message, kind.message):
            name, hidden = kind.name, kind.recorded
    own = (f for f in message.DESCRIPTOR.fields if f.name not in hidden)
    present = (f for f in own if not f.has_presence or message.HasField(f.name))
    values = {f.name: list(getattr(message, f.name)) if f.is_repeated else getattr(message, f.name) for f in present}
    return {"action_type": name, **values}


def unparsed(raw: object, reason: str) -> Action:
    """The action that records a reply that could not be read, cut to fit."""
    text = raw if isinstance(raw, str) else shown(raw, 2000)
    cut = clean_text(text[: limits.ANSWER_CHARS - _REASON_CHARS])
    return Action(unparsed=Unparsed(raw_text=cut, reason=clean_text(reason[:_REASON_CHARS])))


def _build(kind: ActionType, values: dict[str, Any]) -> Action:
    try:
        if kind.arm != "custom":
            arm: dict[str, Any] = {kind.arm: values}
            return Action(**arm)
        action = Action()
        action.custom.Pack(kind.message(**values), deterministic=True)
    except ValueError:
        integers = {name: value for name, value in values.items() if kind.fields[name][0] == "integer"}
        found = ", ".join(f"{name} is {shown(value)}" for name, value in integers.items())
        raise InvalidInput(f"an integer is out of range: {found}; ids are from 0 to 2^32 - 1") from None
    return action


def _list(name: str, json_type: str, value: Any) -> list[object]:
    items = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(items, list | tuple) or len(items) > _LIST_ITEMS:
        raise InvalidInput(f"{name} is {shown(value)}; it takes a short list of {json_type}s")
    exact = _EXACT_TYPES[json_type]
    return [item if type(item) is exact else _scalar(name, json_type, item) for item in items]


def _scalar(name: str, json_type: str, value: object) -> object:
    if type(value) is _EXACT_TYPES[json_type]:
        return value
    if isinstance(value, bool):
        pass
    elif json_type == "number":
        if isinstance(value, numbers.Real) and not (isinstance(value, int) and value.bit_length() > 1000):
            return float(value)
    elif json_type == "integer":
        if isinstance(value, numbers.Integral) or (isinstance(value, float) and value.is_integer()):
            return int(value)
    elif json_type == "string" and isinstance(value, str):
        return clean_text(value)
    raise InvalidInput(f"{name} has {shown(value)} where it takes {'an' if json_type[0] == 'i' else 'a'} {json_type}")


def _names(types: Sequence[ActionType]) -> str:
    return listed([kind.name for kind in types])
