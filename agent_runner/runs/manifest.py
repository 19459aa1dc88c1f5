"""run.json: all that decides a run's episodes. Two runs with no `differences` can be resumed or merged as one."""

import secrets
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

from agent_runner.runs.files import parse_object, read_error
from agent_runner.runs.plan import Plan
from qagym.errors import InvalidInput, shown

Manifest: TypeAlias = dict[str, Any]

FORMAT_VERSION = 1
WARNINGS = "dataset_warnings"  # kept beside the pins, but no difference between runs
DIVIDED = "divided"  # among the settings, if the data set has a holdout
REVIEW = "review"  # among the settings, if `qagym review` made it. It has no key, so its scores mean nothing.
MODULE_DIGESTS = "module_digests"  # among a user's agent's settings; release 1.0 did not record it
_PINS = ("rules_versions", "dataset_digest")


def new_run_id() -> str:
    return secrets.token_hex(6)


def new_manifest(run_id: str, settings: Mapping[str, Any], pins: Mapping[str, Any], **origin: object) -> Manifest:
    return {
        "format_version": FORMAT_VERSION,
        "run_id": run_id,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "qagym_version": version("qagym"),
        "settings": dict(settings),
        **{name: pins.get(name) for name in _PINS},
        **({WARNINGS: pins[WARNINGS]} if WARNINGS in pins else {}),
        **origin,
    }


def read_manifest(path: Path) -> Manifest:
    try:
        manifest = parse_object(path.read_bytes())
        found = manifest.get("format_version")
        if type(found) is not int or found != FORMAT_VERSION:
            advice = "; upgrade qagym to read it" if type(found) is int and found > FORMAT_VERSION else ""
            raise InvalidInput(f"format_version is {shown(found)}, and this release reads {FORMAT_VERSION}{advice}")
        for name, kind, accepted in (("run_id", str, "a string"), ("settings", dict, "a JSON object")):
            if not isinstance(manifest.get(name), kind):
                raise InvalidInput(f"{name} is {shown(manifest.get(name))}; it takes {accepted}")
        Plan(manifest["settings"])
    except OSError as error:
        raise read_error(path, error) from None
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None
    return manifest


def rules_versions(manifest: Mapping[str, Any]) -> dict[str, int]:
    """Of each task, as far as the manifest gives them."""
    versions = manifest.get("rules_versions")
    return (
        {task: n for task, n in versions.items() if type(n) is int and 0 <= n < 2**32}
        if isinstance(versions, dict)
        else {}
    )


def differences(one: Manifest, other: Manifest, ignore: tuple[str, ...] = ()) -> list[str]:
    """Each setting, rules version or data digest in which two runs differ, as "NAME is ONE, not OTHER"."""

    def decisive(manifest: Manifest) -> dict[str, Any]:
        values = {**manifest["settings"], **{name: manifest.get(name) for name in _PINS}}
        return {name: value for name, value in values.items() if name not in ignore}

    # What only follows from another difference would bury it.
    if one["settings"].get("tasks") != other["settings"].get("tasks"):
        ignore += ("episodes", "rules_versions", "task_settings")
    if one["settings"].get("agent") != other["settings"].get("agent"):
        ignore += ("agent_settings",)
    return list(_differences("", decisive(one), decisive(other)))


def _differences(name: str, one: object, other: object) -> Iterator[str]:
    if isinstance(one, dict | None) and isinstance(other, dict | None):
        one, other = one or {}, other or {}
        for key in one | other:
            if key == MODULE_DIGESTS and not (key in one and key in other):
                continue
            yield from _differences(f"{name}.{key}" if name else key, one.get(key), other.get(key))
    elif one != other:
        yield f"{name} is {_value(one)}, not {_value(other)}"


def _value(value: object) -> str:
    return "unset" if value is None else shown(value, 120)
