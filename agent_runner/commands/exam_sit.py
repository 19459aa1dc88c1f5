"""`qagym exam sit`: its flags, and the result on a terminal."""

from contextlib import aclosing
from typing import Any

import click

from agent_runner.agents import FORMS, make_agent
from agent_runner.agents.llm.options import LlmSettings, llm_options
from agent_runner.commands import options
from agent_runner.exam import sitting
from agent_runner.interrupts import run_interruptibly
from agent_runner.terminal import claim_stdout, print_json
from qagym.access import Access
from qagym.client.exam import ExamClient
from qagym.errors import InvalidInput, Unavailable
from qagym.serving.logs import LEVELS, configure_logs
from qagym.serving.options import client_access_options, option
from qagym.v1.exam_pb2 import ExamStatus


@click.command("sit")
@click.argument("address", metavar="HOST:PORT")
@option("--agent", "spec", default="baseline", metavar="AGENT", help=f"{FORMS}.")
@option("--concurrency", type=click.IntRange(1), metavar="N", help="Episodes open at once, up to the exam's limit.")
@click.option("--status", "only_status", is_flag=True, help="Play nothing, and show where you stand.")
@click.option("--finish", is_flag=True, help="Play nothing, and end the open attempt as it stands.")
@options.json_option
@option("--patience", default=600.0, type=options.Number(0), metavar="SECONDS", help="How long to wait out an outage.")
@client_access_options
@option("--log-level", default="error", type=click.Choice(LEVELS, case_sensitive=False))
@llm_options
def sit(
    address: str,
    spec: str,
    concurrency: int | None,
    only_status: bool,
    finish: bool,
    as_json: bool,
    patience: float,
    access: Access,
    log_level: str,
    llm: LlmSettings,
) -> None:
    """Play one attempt. If it is interrupted, the same command goes on with it, and uses no other.

    It exits 0 with a score, 2 for bad usage or a refusal, and 3 if the attempt is still open or has no score yet.
    """
    configure_logs(log_level)
    if not (token := access.token):
        raise InvalidInput("give the token that the exam's host sent you, with --token or QAGYM_TOKEN")
    if spec.startswith(("answers:", "detections:")):
        raise InvalidInput(f"{spec.partition(':')[0]}:FILE goes by the data set's ids, which an exam keeps secret")
    if only_status and finish:
        raise InvalidInput("--status changes nothing, and --finish ends the attempt; give one of them")
    out = claim_stdout()
    if not (only_status or finish):
        options.warn_of_unused_llm_flags(spec)
    agent = None if only_status or finish else make_agent(spec, llm)

    async def play() -> ExamStatus:
        async with ExamClient(address, access=access, patience=min(patience, 3.0)) as exam:
            try:
                status = await exam.status()
            except Unavailable as error:  # a wrong address is no outage to wait out
                advice = "give its gRPC port, usually 50053, not the leaderboard's"
                raise Unavailable(f"no exam answers at {address}; {advice}.\n({error})") from None
        async with ExamClient(address, access=access, patience=patience) as exam:
            if agent:
                async with aclosing(agent):
                    return await sitting.sit(exam, token, agent, concurrency, patience)
            return await sitting.finish(exam, token, patience) if finish else status

    status = run_interruptibly(play())
    if as_json:
        print_json(_as_json(status), out)
    else:
        print(_as_text(status), file=out, flush=True)


def _as_json(status: Any) -> dict[str, Any]:
    """As the HTTP front gives it."""
    absent = (
        field.name for field in status.DESCRIPTOR.fields if field.has_presence and not status.HasField(field.name)
    )
    tasks = [{"name": one.name, "rules_version": one.rules_version, "episodes": one.episodes} for one in status.tasks]
    plain = {field.name: getattr(status, field.name) for field in status.DESCRIPTOR.fields}
    return plain | dict.fromkeys(absent) | {"tasks": tasks, "open": list(status.open)}


def _as_text(status: ExamStatus) -> str:
    attempt = f"Attempt {status.attempt} of {status.attempts_allowed}"
    if not status.attempt:
        text = f"No attempt has begun. The exam allows {status.attempts_allowed}, of {status.episodes:,} episodes each."
    elif status.HasField("score"):
        text = f"{attempt} scored {status.score:.2f} on the public part."
    else:
        state = "is being graded" if status.ended else "is open"
        text = f"{attempt} {state}: {status.played:,} of {status.episodes:,} played."
    if status.HasField("rank"):
        best = f"your best attempt ranks {status.rank}, with {status.private_score:.3f} on the private part"
        return f"{text} The exam is closed: {best}."
    return f"{text} The exam is closed." if status.closed else text
