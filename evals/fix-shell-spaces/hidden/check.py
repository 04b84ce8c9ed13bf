import subprocess
import tempfile
from pathlib import Path

SCRIPT = Path("archive.sh").resolve()
NAMES = ["app.log", "web server.log", "two  gaps.log", " lead.log", "it's [1].log", "*.log"]
SKIPPED = {"empty one.log": "", "read me.txt": "not a log"}


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


for source_name, names in [("logs", NAMES[:1]), ("app  logs [a]", NAMES), ("no logs", [])]:
    with tempfile.TemporaryDirectory() as root:
        source, dest = Path(root, source_name), Path(root, "cold store/week 20")
        source.mkdir()
        logs = {name: f"entry in {name}\n" for name in names}
        for name, text in (logs | SKIPPED).items():
            (source / name).write_text(text)
        for _ in range(2):
            command = ["bash", SCRIPT, source_name, "cold store/week 20"]
            output = subprocess.check_output(command, cwd=root, text=True, timeout=30)
            assert output == f"archived {len(logs)}\n", output
            copied = contents(dest)
            manifest = sorted(copied.pop("MANIFEST").splitlines())
            assert copied == logs, copied
            assert manifest == sorted(f"{len(logs[name])} {name}" for name in logs), manifest
            assert contents(source) == logs | SKIPPED, "the source changed"
            assert len(list(Path(root).iterdir())) == 2, "stray folders were made"
