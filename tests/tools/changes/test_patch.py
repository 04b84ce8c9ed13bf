"""`git apply` makes of a patch what its change set makes, and no patch holds a secret."""

import os
import shutil
import subprocess
from dataclasses import replace

import pytest

from tools.changes.model import Change, ChangeSet, Entry, Kind, PathRole, look, same
from tools.changes.patch import patch_of

LINES = "".join(f"line {number}\n" for number in range(40))
TOKEN = "tok-4f9a8b7c6d5e"


def entries(folder, blobs):
    found = {}
    for path in folder.rglob("*"):
        entry = look(path)
        if entry.kind is Kind.FILE:
            entry = replace(entry, content=blobs.put_file(path), mtime_ns=0)
        found[str(path.relative_to(folder))] = entry
    return found


@pytest.fixture
def context(bench):
    return bench.context()


@pytest.fixture
def patch_for(context, tmp_path):
    """Run a script on a copy of the workspace, and return the patch and the copy's entries."""

    def make(script):
        copy = shutil.copytree(context.root, tmp_path / "copy", symlinks=True)
        subprocess.run(["sh", "-ec", script], cwd=copy, check=True)
        old, new = entries(context.root, context.blobs), entries(copy, context.blobs)
        changes = [Change(name, old.get(name), new.get(name)) for name in sorted(old | new)]
        changed = tuple(change for change in changes if not same(change.before, change.after))
        return patch_of(ChangeSet(changed), context), new

    return make


def apply(patch, folder):
    subprocess.run(["git", "apply", "-"], input=patch, cwd=folder, check=True)


@pytest.mark.parametrize(
    "script",
    [
        "sed -i s/7/seven/ text; printf 'no newline' > new; : > empty",
        r"printf '\0\1\2' >> binary; printf '\0\377' > new.bin",
        "chmod +x text",
        "mkdir deep; mv text deep/moved; echo more >> deep/moved",
        "ln -sf binary link; ln -s nowhere dangling",
        "rm text binary link",
        "rm text link; ln -s binary text; echo plain > link",
        "rm text; mkdir text; echo inside > text/file",
        r"""printf 'a\r\nb\r\n' > 'sp ace"é'; echo x > "$(printf 'new\nline\377')" """,
        "echo '* -diff' > .gitattributes; echo '*' > .gitignore; echo more >> text",
    ],
)
def test_git_apply_gives_the_changed_tree(context, patch_for, script):
    (context.root / "text").write_text(LINES)
    (context.root / "binary").write_bytes(bytes(range(256)))
    os.symlink("text", context.root / "link")
    patch, expected = patch_for(script)
    apply(patch, context.root)
    assert entries(context.root, context.blobs) == expected


def test_a_move_is_a_rename(context, patch_for):
    (context.root / "old").write_text(LINES)
    assert b"rename from old\nrename to new\n" in patch_for("mv old new")[0]


@pytest.mark.parametrize(
    ("script", "line"),
    [
        ("echo DEBUG=1 >> .env", ".env: it is a secret file"),
        (f"echo 'key = {TOKEN}' > app.py", "app.py: it holds a secret's value"),
        (rf"printf '\0\1{TOKEN}' > blob", "blob: it holds a secret's value"),
        (f"echo {TOKEN} | iconv -t utf-16 > wide", "wide: it holds a secret's value"),
        (f"ln -s {TOKEN} link", "link: it holds a secret's value"),
        ("cp key.p12 plain.bin", "plain.bin: it is a copy of a secret file"),
        ("mv key.p12 plain.bin", "plain.bin: it is a copy of a secret file"),
        ("mkdir hollow", "hollow/: git keeps no empty folder"),
    ],
)
def test_a_patch_names_what_it_leaves_out_and_the_rest_applies(context, patch_for, script, line):
    (context.root / ".env").write_text(f"API_TOKEN={TOKEN}\n")
    (context.root / "key.p12").write_bytes(bytes(range(200)))
    patch, _ = patch_for(f"{script}; echo kept > kept")
    assert f"#   {line}\n" in patch.decode()
    assert patch.count(b"diff --git") == 1
    assert TOKEN.encode() not in patch
    apply(patch, context.root)
    assert (context.root / "kept").read_text() == "kept\n"


def test_gits_own_files_and_paths_outside_are_never_in_a_patch(context):
    file = Entry(Kind.FILE, 0o644, context.blobs.put(b"x"), 1)
    changes = (
        Change("/elsewhere/file", None, file),
        Change(".git/hooks/pre-commit", None, file, PathRole.HOOK),
        Change(".git/HEAD", None, file, PathRole.GIT),
        Change("huge", None, replace(file, content="")),
    )
    lines = patch_of(ChangeSet(changes), context).decode().splitlines()
    assert [line[0] for line in lines] == ["#"] * 5
