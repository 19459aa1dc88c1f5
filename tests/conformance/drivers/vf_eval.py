"""A job is the arguments of `vf-eval`. Its result is the episodes that it wrote, or its error."""

import io
import json
import tempfile
from contextlib import redirect_stderr
from pathlib import Path

from tests.conformance.drivers import main


def do(arguments):
    from verifiers.v1.cli.eval.main import main as vf_eval

    folder = Path(tempfile.mkdtemp(dir="."))
    try:
        with redirect_stderr(io.StringIO()) as said:
            vf_eval([*arguments, "--no-push", "--no-rich", "-o", str(folder)])
    except SystemExit:
        return said.getvalue()
    except Exception as error:
        return str(error)
    return [json.loads(line) for line in next(folder.glob("*/traces.jsonl")).read_text().splitlines()]


main(do)
