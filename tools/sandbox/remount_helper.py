"""A program that makes one mount of a running sandbox writable, or read-only.

Only a member of the user namespace that owns the mounts may do that, and a process with threads
cannot join one. It imports nothing of Helix, so that it starts quickly.
"""

import ctypes
import fcntl
import os
import struct
import sys

_GET_OWNER = 0xB701  # NS_GET_USERNS
_MOUNT_SETATTR = 442  # since Linux 5.12
_EMPTY_PATH, _RECURSIVE = 0x1000, 0x8000
_READ_ONLY = 1

_libc = ctypes.CDLL(None, use_errno=True)  # `os.setns` needs Python 3.12


def remount(pid: str, source: str, target: str, *, writable: bool) -> None:
    expected = os.stat(source)
    mounts = os.open(f"/proc/{pid}/ns/mnt", os.O_RDONLY)
    _check(_libc.setns(fcntl.ioctl(mounts, _GET_OWNER), 0))
    _check(_libc.setns(mounts, 0))
    folder = os.open(target, os.O_PATH | os.O_DIRECTORY)
    # The program may have moved a folder above it, so that the path leads to another mount.
    if not os.path.samestat(os.fstat(folder), expected):
        sys.exit(f"{target} has been moved.")
    # The mounts inside it, such as those that mask secret files, never become writable.
    flags, added, removed = (0, 0, _READ_ONLY) if writable else (_RECURSIVE, _READ_ONLY, 0)
    change = struct.pack("4Q", added, removed, 0, 0)
    size = ctypes.c_size_t(len(change))
    _check(_libc.syscall(_MOUNT_SETATTR, folder, b"", _EMPTY_PATH | flags, change, size))


def _check(result: int) -> None:
    if result < 0:
        sys.exit(os.strerror(ctypes.get_errno()))


if __name__ == "__main__":
    remount(*sys.argv[1:4], writable=sys.argv[4] == "writable")
