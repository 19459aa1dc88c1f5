"""A job is the arguments of the `inspect` command. Its result is the log that it wrote, or its error."""

import os
import tempfile

from tests.conformance.drivers import main


def do(arguments):
    from inspect_ai._cli.main import inspect
    from inspect_ai.log import list_eval_logs, read_eval_log

    def latest():
        return list_eval_logs(os.environ["INSPECT_LOG_DIR"])[0]

    if arguments[0] == "eval":
        os.environ["INSPECT_LOG_DIR"] = tempfile.mkdtemp(dir=".")
    else:
        arguments = [*arguments, latest().name]
    try:
        inspect([*arguments, "--display", "none"], standalone_mode=False)
    except Exception as error:
        return str(error)
    return read_eval_log(latest()).model_dump(mode="json", exclude={"samples": {"__all__": {"events"}}})


main(do)
