"""A first look at the workspace, before there is a plan."""

from tools.context import Context
from tools.text import storable
from tools.tree import ignored_folders, walk

_MOST_NAMES = 150


def survey(context: Context) -> str:
    ignored = ignored_folders(context.root)
    found = walk(context.root, prune=lambda name: name.count("/") >= 2 or ignored(name))
    names = [name + "/" * entry.is_dir(follow_symlinks=False) for name, entry in found]
    shown = sorted(sorted(names, key=lambda name: (name[:-1].count("/"), name))[:_MOST_NAMES])
    return storable("# Workspace\n" + ("\n".join(shown) or "The folder is empty."))
