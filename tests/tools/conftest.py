import os

import pytest


@pytest.fixture
def synced_before_renaming(monkeypatch):
    """For each file that is renamed from now on, whether it had been synced."""
    synced, answers, fsync, replace = set(), [], os.fsync, os.replace

    def note(descriptor):
        synced.add(os.readlink(f"/proc/self/fd/{descriptor}"))
        fsync(descriptor)

    def check(source, target, **folders):
        folder = os.readlink(f"/proc/self/fd/{folders['src_dir_fd']}") if folders else ""
        path = os.path.realpath(os.path.join(folder, source))
        answers.append(path in synced)
        synced.discard(path)
        replace(source, target, **folders)

    monkeypatch.setattr(os, "fsync", note)
    monkeypatch.setattr(os, "replace", check)
    return answers
