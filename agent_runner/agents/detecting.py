"""Agents that review photos with a detector's boxes, by the task's own rule: `detections:FILE`, and `hf:MODEL`."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from agent_runner.agents.agent import Agent, Misconfigured, Outage, Player, Turn
from agent_runner.agents.sight import Sees
from agent_runner.terminal import counted
from qagym.datasets import Source
from qagym.datasets.boxes.detections import read_detections
from qagym.datasets.boxes.labels import Labels, number_in
from qagym.datasets.boxes.reader import read_labels
from qagym.datasets.dispatch import opened
from qagym.datasets.faults import Fault, faults_of
from qagym.datasets.notes import Notes
from qagym.errors import InvalidInput, listed, shown
from qagym.keys import hub_token
from qagym.tasks import Policy, Task, View, to_action
from qagym.tasks.detections import SURE, Detected, Detection

_FAINTEST = 0.05  # a faint detection still speaks for the annotation that it agrees with


class DetectionsAgent(Agent):
    concurrency = 16
    sees: Sees = "nothing"

    def __init__(self, spec: str, dataset: Source | None) -> None:
        """`spec` is FILE?sure=SCORE&labels=PATH. The labels are the data set's, unless a service has those."""
        place, settings = _with_settings(spec, ("sure", "labels"))
        self._path, self._sure, self._notes = Path(place).expanduser(), _sure(settings), Notes()
        self._sideways: dict[str, None] = {}
        labels = _labels(Source.parse(settings["labels"]) if "labels" in settings else dataset)
        with faults_of(self._path, InvalidInput), opened(Source.parse(self._path), self._notes) as reading:
            if not reading.file:
                raise Fault(None, "this is a folder; give a COCO results list, or a file in COCO's layout")
            self._found = read_detections(reading.file, labels, self._notes)

    def settings(self) -> Mapping[str, Any]:
        text = ascii((sorted(self._found.by_photo.items()), self._found.classes))
        return {"detections_digest": sha256(text.encode()).hexdigest()[:32], "sure": self._sure}

    def player(self, task: Task, source_id: str, past: Sequence[Turn]) -> Player:
        if not source_id:
            raise Misconfigured("detections are for a data set's photos; run photo_review with --dataset")

        async def detect(observation: View) -> Detected:
            # A photo that the file lacks may never have been looked at, so nothing in it is doubted.
            detections = self._found.by_photo.get(source_id)
            if detections is not None and _on_its_side(self._found.sizes[source_id], observation["scenes"][0]):
                detections = None
                self._sideways[source_id] = None
            return Detected(detections or (), () if detections is None else self._found.classes, self._sure)

        return _Reviewer(task, detect)

    def remarks(self, source_ids: Iterable[str]) -> list[str]:
        remarks = [f"{self._path}: {self._notes}."] if self._notes else []
        if lacking := [shown(name) for name in dict.fromkeys(source_ids) if name not in self._found.by_photo]:
            remarks.append(f"{self._path} lacks {counted(len(lacking), 'photo')}, left alone ({listed(lacking, 3)}).")
        if sideways := [shown(name) for name in self._sideways]:
            remarks.append(
                f"{counted(len(sideways), 'photo')} with an EXIF rotation left alone ({listed(sideways, 3)}), as boxes "
                "may be of the stored picture or the upright one. Give a file in COCO's layout, with upright sizes."
            )
        if (best := max((one.score for own in self._found.by_photo.values() for one in own), default=0)) < self._sure:
            remarks.append(f"No detection scores over {best:.2f}, so none was added. Try a lower bar, as in ?sure=0.8.")
        return remarks


class DetectorAgent(Agent):
    concurrency = 4  # the model takes one photo at a time; a few more keep it from waiting

    def __init__(self, spec: str) -> None:
        """`spec` is MODEL?sure=SCORE."""
        import torch
        import transformers

        self._name, settings = _with_settings(spec, ("sure",))
        self._sure = _sure(settings)
        try:
            self._processor = transformers.AutoImageProcessor.from_pretrained(self._name, token=hub_token())
            model = transformers.AutoModelForObjectDetection.from_pretrained(self._name, token=hub_token())
        except Exception as error:  # the hub, the file system and each architecture have errors of their own
            raise Misconfigured(f"cannot load the detector {shown(self._name)} ({shown(str(error), 300)})") from None
        self._model = model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
        self._thread = ThreadPoolExecutor(1)

    def settings(self) -> Mapping[str, Any]:
        return {"model": self._name, "sure": self._sure}

    def player(self, task: Task, source_id: str, past: Sequence[Turn]) -> Player:
        async def detect(observation: View) -> Detected:
            try:
                return await asyncio.get_running_loop().run_in_executor(self._thread, self._in, observation["image"])
            except (RuntimeError, MemoryError) as error:  # how torch reports a lack of memory or a device fault
                raise Outage(f"the model could not run: {shown(str(error), 300)}") from None

        return _Reviewer(task, detect)

    async def aclose(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _in(self, image: Any) -> Detected:
        import torch

        with torch.inference_mode():
            output = self._model(**self._processor(images=image, return_tensors="pt").to(self._model.device))
        (found,) = self._processor.post_process_object_detection(output, _FAINTEST, [(image.height, image.width)])
        names = self._model.config.id2label
        boxes = zip(*(found[part].tolist() for part in ("labels", "boxes", "scores")), strict=True)
        clipped = (Detection.clipped(names[label], corners, image.size, score) for label, corners, score in boxes)
        return Detected([one for one in clipped if one], list(names.values()), self._sure)


class _Reviewer:
    def __init__(self, task: Task, detect: Callable[[View], Awaitable[Detected]]) -> None:
        if not (rule := task.policies().detecting):
            raise Misconfigured(f"a detector reviews photos, and {task.name} has none; run photo_review")
        self._task = task
        self._rule = rule
        self._detect = detect
        self._policy: Policy | None = None

    async def act(self, observation: View, reward: float | None) -> Turn:
        self._policy = self._policy or self._rule(await self._detect(observation))
        return Turn(to_action(self._task, self._policy.select_action(observation)))


def _on_its_side(size: tuple[int, int], scene: View) -> bool:
    return bool((size[0] - size[1]) * (scene["width"] - scene["height"]) < 0)


def _with_settings(spec: str, known: Sequence[str]) -> tuple[str, dict[str, str]]:
    place, mark, query = spec.partition("?")
    if not mark or Path(spec).exists():
        return spec, {}
    settings = {name: unquote(value) for name, _, value in (pair.partition("=") for pair in query.split("&"))}
    if unknown := [shown(name) for name in settings if name not in known]:
        raise InvalidInput(f"--agent has no setting {listed(unknown)}; it takes {listed(known)}")
    return place, settings


def _sure(settings: Mapping[str, str]) -> float:
    sure = number_in(settings["sure"]) if "sure" in settings else SURE
    if not 0 < sure <= 1:
        raise InvalidInput(f"sure is {shown(settings['sure'])}; give the score, from 0 to 1, from which to add a box")
    return sure


def _labels(source: Source | None) -> Labels | None:
    if source is None or source.on_hub:
        return None
    with faults_of(source.location, InvalidInput), opened(source, Notes()) as reading:
        return read_labels(reading)
