"""An annotation task: poses a level's problems, and shows their observations to agents."""

from qagym.errors import InvalidInput
from qagym.tasks.annotation import imported
from qagym.tasks.annotation.checks import read_problem
from qagym.tasks.annotation.levels import Level
from qagym.tasks.annotation.posing import pose
from qagym.tasks.annotation.review import Review
from qagym.tasks.annotation.rules import Rules
from qagym.tasks.annotation.settings import DIFFICULTY, STEP_REWARDS, level_of, steps_for
from qagym.tasks.annotation.views import Boxes, BoxTask, annotations_in, rendered
from qagym.tasks.data import Dataset, SceneSet
from qagym.tasks.presentation import Presentation
from qagym.tasks.settings import check_for_dataset
from qagym.tasks.task import Policies, View
from qagym.v1.episode_pb2 import Observation, Problem, Start


class AnnotationTask(BoxTask):
    def __init__(self, rules: Rules, level: Level) -> None:
        self.rules = rules
        self.rules_version = rules.version
        self.setting_types = rules.settings
        self.name = level.name
        self.description = level.description
        self.max_steps = level.max_steps
        self._level = level
        self._steps_vary = any(setting in rules.settings for setting in DIFFICULTY)
        self._can_pay_at_end = STEP_REWARDS in rules.settings

    def size(self, dataset: Dataset | None) -> int | None:
        return None if dataset is None else imported.problem_count(self._level, self._scene_set(dataset))

    def accepts(self, dataset: Dataset) -> bool:
        return isinstance(dataset, SceneSet) and bool(dataset.scenes)

    def caveat(self, dataset: Dataset) -> str:
        album = self._scene_set(dataset).album
        if album and album.asked_for and album.photos[0].reference is not None:
            return f"{self.name} leaves the reference unused, and deals flaws of its own. To use it, run photo_review."
        return ""

    def warnings(self, dataset: Dataset) -> tuple[str, ...] | None:
        return self._scene_set(dataset).scene_warnings

    def pose(self, start: Start, dataset: Dataset | None, out: Problem) -> None:
        self.pose_and_begin(start, dataset, out)

    def pose_and_begin(self, start: Start, dataset: Dataset | None, out: Problem) -> Review:
        level, images = self._level, None if dataset is None else self._scene_set(dataset)
        if start.settings:
            if images is not None:
                check_for_dataset(self.setting_types, start.settings)
            level = level_of(level, start)
            out.annotation.pays_at_end = not STEP_REWARDS.of(start)
        matching = pose(self.rules, level, start, images, out)
        if level.steps_follow_flaws:
            out.annotation.steps_follow_flaws = True
            out.max_steps = self.steps_allowed(out)
        return Review(self.rules, out, range(len(out.annotation.initial.annotations)), matching)

    def begin(self, problem: Problem) -> Review:
        return Review(self.rules, problem, *read_problem(problem, self.rules))

    def steps_allowed(self, problem: Problem) -> int:
        content = problem.annotation
        return steps_for(len(content.flaws)) if self._steps_vary and content.steps_follow_flaws else self.max_steps

    def pays_at_end(self, problem: Problem) -> bool:
        return self._can_pay_at_end and problem.annotation.pays_at_end

    def view(self, observation: Observation) -> View:
        whole = observation.annotation
        return {
            "task_description": whole.task_description,
            "scene_description": whole.scene_description,
            "available_classes": whole.available_classes[:],
            "scenes": [{"id": i, "width": s.width, "height": s.height} for i, s in enumerate(whole.scenes[:])],
            "annotations": annotations_in(whole),
        }

    def follower(self, whole: Observation) -> Boxes:
        return Boxes(self.view(whole))

    def render(self, view: View) -> str:
        return rendered(view, view["scene_description"])

    def policies(self) -> Policies:
        from qagym.tasks.annotation.policies import policies

        return policies(self.rules)

    def presentation(self) -> Presentation:
        from qagym.tasks.annotation.presentation import Reviews

        return Reviews(self)

    def _scene_set(self, dataset: Dataset) -> SceneSet:
        if not isinstance(dataset, SceneSet):
            raise InvalidInput(f"{self.name} cannot use this data set; it takes one of boxes")
        return dataset
