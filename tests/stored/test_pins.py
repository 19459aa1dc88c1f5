import pytest

from qagym.tasks import all_tasks, rules_versions
from tests.stored import pins

PINNED = [(version, group) for version, groups in pins.stored().items() for group in groups]


@pytest.mark.parametrize(
    ("version", "group"), [pytest.param(*one, marks=() if one[1] in pins.OWN else pytest.mark.long) for one in PINNED]
)
def test_released_rules_pose_and_pay_as_they_did(version, group):
    moved = list(pins.moved(group, version))
    assert not moved, (
        f"rules version {version} has changed, in blocks {moved} of {group}. Make the change a new version. To see "
        f"what moved, run this before and after it: python -m tests.stored.pins show {version} '{group}' {moved[0]}"
    )


def test_every_group_is_pinned_in_every_version():
    versions = {version for name in all_tasks() for version in rules_versions(name)}
    assert set(PINNED) == {(version, group) for version in versions for group in pins.groups_of(version)}
