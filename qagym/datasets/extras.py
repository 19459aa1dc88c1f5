"""The packages of the `hub` extra, which an install may lack."""

import importlib
from typing import Any

from qagym.datasets.faults import Fault


def imported(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Fault(
            None, f"reading it needs {module.partition('.')[0]} ({error}); run pip install 'qagym[hub]'"
        ) from None
