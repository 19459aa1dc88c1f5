import json
import sys

import click

from tests.stored import pins


@click.group()
def main():
    """The pins of the rules. With another checkout's packages first on PYTHONPATH, `python -P` plays its rules."""


@main.command()
@click.argument("version", type=int)
def write(version):
    """Pin the groups that VERSION has no digests for. Those that it has are never made again."""
    kept = pins.stored().get(version, {})
    groups = {group: kept.get(group) or pins.pin(group, version) for group in pins.groups_of(version)}
    pins.pin_file(version).write_text(json.dumps(groups, indent=1) + "\n")


@main.command()
@click.argument("version", type=int)
@click.argument("group", type=click.Choice(list(pins.GROUPS)))
@click.argument("block", type=int)
def show(version, group, block):
    """Print a block's records, one a line, to compare with another checkout's."""
    print("\n".join(list(pins.blocks(group, version))[block]))


@main.command()
@click.argument("version", type=int)
@click.argument("prefix", default="")
def check(version, prefix):
    """Stop at the first block that moved, among the groups that need no public data and start with PREFIX."""
    for group in pins.stored()[version]:
        if group in pins.OWN and group.startswith(prefix):
            for block in pins.moved(group, version):
                sys.exit(f"{group} moved at block {block}")


main()
