import json
import unittest
from pathlib import Path


class Settings(unittest.TestCase):
    def test_there_is_a_worker(self) -> None:
        self.assertGreater(json.loads(Path("app.json").read_text())["workers"], 0)
