import pytest

from qagym.tasks.registry import every_version
from tests.chaos.plan import plan


@pytest.mark.parametrize(("episodes", "faults"), [(4000, 20), (100_000, 150)])
def test_the_size_is_as_asked_and_faults_are_due_in_every_task_at_every_version(episodes, faults):
    played, judged = plan(0, episodes, faults)
    assert sum(leg.episodes for leg in played + judged) == episodes
    assert sum(len(leg.faults) for leg in played + judged) == faults
    hit = {(leg.tasks[fault.due // leg.share], leg.version) for leg in played for fault in leg.faults}
    assert hit == {(task.name, task.rules_version) for task in every_version()}
    assert all(leg.faults for leg in judged)


def test_a_size_too_small_for_that_is_refused():
    with pytest.raises(ValueError, match="CHAOS_FAULTS from 20"):
        plan(0, 20_000, 3)
