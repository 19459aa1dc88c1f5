"""What the model is told. All of it comes from the task's own action types and rendering."""

from collections.abc import Sequence

from agent_runner.agents.llm.replies import Message, plain_field
from qagym.tasks import ActionType, Task, View

_WORTH_OMITTING = 120  # characters
_NO_CHANGE = "That action was invalid, so nothing changed: "


def tools_for(task: Task) -> list[Message]:
    functions = ({"name": k.name, "description": k.description, "parameters": k.schema()} for k in task.action_types)
    return [{"type": "function", "function": function} for function in functions]


def system_prompt(task: Task) -> str:
    """It lists the actions even when they are offered as tools, because some servers drop tools in silence."""
    if field := plain_field(task):
        return f"Reply with only the {field}, in plain text, and no explanation."
    return "\n".join(
        [
            f"You are working on a task, and have at most {task.max_steps} steps. Each action takes one step, "
            "even an invalid one, and you are then shown where things stand.",
            "To act, call a tool. If you have no tools, reply with one JSON object in one of these forms:",
            *map(_form, task.action_types),
        ]
    )


def observation_text(task: Task, observation: View, earlier: Sequence[str]) -> str:
    """The rendered observation, less any long text that is the same as in the `earlier` ones."""
    text = task.render(observation)
    for name, value in observation.items():
        if isinstance(value, str) and len(value) >= _WORTH_OMITTING:
            note = f"(The {name.replace('_', ' ')} is unchanged.)"
            whole = (sent for sent in reversed(earlier) if note not in sent and not sent.startswith(_NO_CHANGE))
            if value in next(whole, ""):
                text = text.replace(value, note)
    error = observation["last_action_error"]
    if error and error not in text:
        text += f"\n\n{outcome_text(observation)}"
    # Without this cue, a small model often repeats the question.
    return f"{text}\n{field.capitalize()}:" if (field := plain_field(task)) else text


def outcome_text(observation: View) -> str:
    """How the last action went, for when there is no need to show where things stand."""
    error = observation["last_action_error"]
    outcome = _NO_CHANGE + error if error else "Done."
    return f"{outcome}\nSteps used: {observation['step_count']} of {observation['max_steps']}."


def _form(kind: ActionType) -> str:
    shapes = {name: f"[<{of}>, ...]" if many else f"<{of}>" for name, (of, many) in kind.fields.items()}
    values = (f', "{name}": {shape}' for name, shape in shapes.items())
    notes = "".join(f"\n    {name}: {text}" for name, text in kind.field_descriptions.items())
    return f'{{"action_type": "{kind.name}"{"".join(values)}}}\n    {kind.description}{notes}'
