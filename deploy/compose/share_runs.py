"""Lets both the runner's user and the checkout's owner write and delete in ./runs: share_runs.py FOLDER RUNNER_UID

Compose cannot learn who owns the checkout, so the runner's user may be another, and Docker makes a missing folder
as root. This file is mounted from the checkout, so its owner is the checkout's. The folder goes to that owner, with
an access control list that names both users and that everything made inside inherits.
"""

import os
import struct
import sys
from pathlib import Path

# Linux's format for the list, from linux/posix_acl_xattr.h.
_VERSION = 2
_OWNER, _USER, _GROUP, _MASK, _OTHERS = 0x01, 0x02, 0x04, 0x10, 0x20
_NO_ID = 0xFFFFFFFF
_ALL = 0o7


def access_list(users: set[int], mode: int) -> bytes:
    """Gives `users` every right, and leaves the group and others as `mode` has them."""
    entries = [
        (_OWNER, _ALL, _NO_ID),
        *((_USER, _ALL, user) for user in sorted(users)),
        (_GROUP, mode >> 3 & _ALL, _NO_ID),
        (_MASK, _ALL, _NO_ID),
        (_OTHERS, mode & _ALL, _NO_ID),
    ]
    return struct.pack("<I", _VERSION) + b"".join(struct.pack("<HHI", *entry) for entry in entries)


def share(folder: Path, runner: int) -> None:
    checkout = Path(__file__).stat()
    if folder.stat().st_uid == 0:
        os.chown(folder, checkout.st_uid, checkout.st_gid)
    found = folder.stat()
    if found.st_uid == runner:
        return
    # With a list in place the mode's group bits show its mask, so the group's own rights are not copied from there.
    rights = access_list({found.st_uid, runner}, found.st_mode & 0o757)
    for kind in ("access", "default"):
        os.setxattr(folder, f"system.posix_acl_{kind}", rights)


if __name__ == "__main__":
    try:
        share(Path(sys.argv[1]), int(sys.argv[2]))
    except OSError as error:
        # Not fatal: Docker Desktop's shared folders have no such lists, and let any user write.
        print(
            f"./runs was not shared with user {sys.argv[2]} ({error.strerror}). If the runner cannot write there, "
            "set QAGYM_UID and QAGYM_GID to your own `id -u` and `id -g`."
        )
