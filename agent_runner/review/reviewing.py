"""The two halves of a review: suggesting, and applying what was accepted."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agent_runner.review.choices import read_choices
from agent_runner.review.labels import Labels, load_labels
from agent_runner.review.page import write_page
from agent_runner.review.record import CORRECTED, PAGE, RECORD, SUGGESTIONS, Record, read_record, write_suggestions
from agent_runner.review.suggestions import KINDS, gather
from agent_runner.runs.files import to_json
from agent_runner.runs.folder import Run, abandon, tidy
from agent_runner.spending import money, total_tokens, usage
from agent_runner.summary import told_of
from agent_runner.terminal import counted, harmless, joined, say
from qagym.datasets import Source
from qagym.datasets.corrections import write_corrected
from qagym.errors import InvalidInput, listed, shown


def prepare(labels: Labels, out: Path) -> Record | None:
    """Refuses, before anything is spent, a review that could not be applied. Gives the one that `out` holds."""
    labels.check_outside(out)
    if not (out / RECORD).is_file():
        return None
    earlier = read_record(out)
    earlier.check(labels)
    return earlier


def offer(run: Run, labels: Labels, earlier: Record | None) -> None:
    """Writes the suggestions and their page, from as much of the run as there is."""
    review, settings = run.manifest["run_id"], run.manifest["settings"]
    tidy(run)
    _say_mishaps(run)
    found = gather(run.log.lines(), labels.album.photos, labels.shown)
    if not found.photos:
        return
    if run.log.finished and not found.suggestions and all(line.get("reason") for line in run.log.lines()):
        if not earlier and not any(line.get("turns") for line in run.log.lines()):
            abandon(run)  # nothing was paid for, and a mended reviewer can then have the folder
        raise InvalidInput("the reviewer finished no photo, so its lack of suggestions says nothing about the labels")
    record = Record(review, str(labels.source), labels.digests(), earlier.written if earlier else "")
    write_suggestions(run.path, record, "".join(to_json(one.line(review)) + "\n" for one in found.suggestions))
    command = f"qagym review --out {shlex.quote(str(run.path))} --apply"
    about = {"review": review, "dataset": settings["dataset"], "agent": settings["agent"], "command": command}
    write_page(run.path, labels.album, found.suggestions, about)

    for sentence in told_of(run.log):
        say(sentence)
    if found.unusable:
        names = listed([shown(name) for name in found.unusable], 5)
        say(f"{counted(len(found.unusable), 'photo')} had no review ({names}).")
    kinds = Counter(one.change.kind for one in found.suggestions)
    parts = joined([f"{kinds[kind]:,} to {kind}" for kind in KINDS if kinds[kind]])
    total = f"{counted(len(found.suggestions), 'suggestion')} from {counted(found.photos, 'photo')}"
    print(f"{total}{parts and ': '}{parts}.")
    if not found.suggestions:
        return
    print(harmless(f"Suggestions: {run.path / SUGGESTIONS}\nDecide on them in: {run.path / PAGE}"))
    print(harmless(f"Then write a corrected copy: {command} SAVED_FILE"))


def _say_mishaps(run: Run) -> None:
    """Without these, a reviewer that crashed would look like one that found the labels sound."""
    counts, firsts, spent = Counter[tuple[str, str]](), dict[tuple[str, str], str](), usage(())
    for line in run.log.lines():
        usage(line.get("turns", ()), total=spent)
        ending = "failed" if line["status"] == "failed" else "ended early, with the edits made by then"
        for mishap, times, cause in (
            (("review", ending), 1, line.get("reason")),
            (("invalid action", "changed nothing"), line.get("invalid_actions", 0), line.get("first_invalid_action")),
        ):
            if cause:
                counts[mishap] += times
                firsts.setdefault(mishap, cause)
    for (noun, words), times in counts.items():
        say(f"{counted(times, noun)} {words}. The first: {firsts[noun, words]}")
    if tokens := total_tokens(spent):
        cost = f", and cost {money(spent['cost'])}" if "cost" in spent else ""
        say(f"The model took {tokens:,} tokens in all{cost}.")


def apply(dataset: str | None, out: Path, paths: Sequence[Path], to: Path | None) -> None:
    record = read_record(out)
    choices, source = read_choices(paths, record.review), Source.parse(record.dataset)
    if dataset is not None:  # the labels may have moved; what is not said again stays as it was
        given = Source.parse(dataset)
        options = tuple(sorted((dict(source.options) | dict(given.options)).items()))
        source = replace(source, location=given.location, split=given.split or source.split, options=options)
    labels = load_labels(source)
    record.check(labels)
    target = to or out / CORRECTED
    replaces = target.is_dir() and any(target.iterdir())
    written = write_corrected(labels.source, choices.accepted, target)
    if replaces:
        say(f"This replaces the earlier copy in {target}. It has only the choices given now; --apply can be repeated.")
    for remark in written.remarks:
        say(remark)
    if not choices.accepted:
        say('Nothing was accepted, so the copy has the same labels. Only lines with "accepted": true are applied.')
    done = joined([f"{number:,} {what}" for what, number in written.counts.items() if number])
    tally = f"{len(choices.accepted):,} accepted, {choices.rejected:,} rejected, {choices.undecided:,} undecided."
    print(f"{tally} Boxes: {done}." if done else tally)
    print(harmless(f"Corrected copy: {written.path}"))
    if written.source.settings:
        print(harmless(f"It loads as: {shlex.quote(str(written.source))}"))
