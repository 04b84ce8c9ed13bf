import json
from importlib import import_module
from pathlib import Path


def price(carrier, grams):
    carriers = json.loads(Path(__file__).with_name("carriers.json").read_text())
    module, function = carriers[carrier]["rate"].split(":")
    return getattr(import_module(module), function)(grams) + carriers[carrier]["surcharge"]
