"""The services and the exam treat every task alike, so one that a package registers needs no change to them."""

import ast
from pathlib import Path

import pytest

from qagym.tasks.registry import BUILT_IN
from qagym.v1.episode_pb2 import Problem

ROOT = Path(__file__).parents[1]
NAMES = {task.name for task in BUILT_IN}
KINDS = {field.name for field in Problem.DESCRIPTOR.oneofs_by_name["kind"].fields} - {"custom"}


def naming_lines(source):
    """Lines with a task's name, a start of one such as `fix_`, or a kind of problem. A flag may default to a task."""
    nodes = list(ast.walk(ast.parse(source)))
    defaults = [
        keyword.value
        for node in nodes
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("option")
        for keyword in node.keywords
        if keyword.arg == "default"
    ]
    words = NAMES | KINDS | {name[: at + 1] for name in NAMES for at, letter in enumerate(name) if letter == "_"}
    return [
        node.lineno
        for node in nodes
        if (isinstance(node, ast.Constant) and node.value in words and node not in defaults)
        or (isinstance(node, ast.Attribute) and node.attr in KINDS)
    ]


@pytest.mark.parametrize(
    "pattern",
    [
        "env_service/**/*.py",
        "grader_service/**/*.py",
        "qagym/serving/**/*.py",
        "agent_runner/exam/**/*.py",
        "agent_runner/commands/exam*.py",
    ],
)
def test_no_service_names_a_task(pattern):
    found = {path: naming_lines(path.read_text(encoding="utf-8")) for path in ROOT.glob(pattern)}
    assert found
    assert [f"{path.relative_to(ROOT)}:{line}" for path, lines in found.items() for line in lines] == []


@pytest.mark.parametrize(
    "branch",
    [
        "if start.task == 'fix_bboxes': pass",
        "limit = {'photo_review': 1}.get(start.task)",
        "if start.task.startswith('text_qa_'): pass",
        "if problem.HasField('annotation'): pass",
        "if problem.search_qa.question: pass",
    ],
)
def test_each_way_to_tell_tasks_apart_is_found(branch):
    assert naming_lines(branch) == [1]
