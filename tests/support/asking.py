"""Asking a model one thing, with no run around it."""

import asyncio

from runs.cluster.executor import model_loop
from runs.planners.model import asking
from runs.planners.model.request import Function, Request
from runs.planners.model.settings import ModelChoice
from tests.support.model import FORMATS

LOOK = Function("look", "Look around.", {"type": "object", "properties": {}})


def choice_of(server, format, **more):
    name, path = FORMATS[format]
    return ModelChoice(name, server.url + path, "scripted-key", **more)


def on_the_loop(work):
    return asyncio.run_coroutine_threadsafe(work, model_loop()).result(120)


def ask(choice, **parts):
    request = Request(**{"instructions": "Help.", "functions": [LOOK], "opening": "Go"} | parts)
    on_the_loop(asking.study(choice))
    return on_the_loop(asking.ask(choice, request))
