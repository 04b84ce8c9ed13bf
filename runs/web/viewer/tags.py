"""The template tags of the viewer."""

from django import template

from runs.web.viewer.files import FileView, views_of
from runs.web.viewer.tree import Row, Tree
from runs.web.viewer.viewer import Viewer

register = template.Library()


@register.simple_tag(takes_context=True)
def files_of(context: template.Context, viewer: Viewer) -> list[FileView]:
    return views_of(viewer, context["diff_budget"])


@register.simple_tag
def tree_of(viewer: Viewer) -> list[Row]:
    return Tree(viewer).rows()


@register.simple_tag
def viewer_link(viewer: Viewer, **changed: str) -> str:
    return viewer.link(**changed)
