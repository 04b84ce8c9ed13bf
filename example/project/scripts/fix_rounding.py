"""Make the shop round amounts of money wherever it cuts them off."""

from pathlib import Path

for path in sorted(Path("shop").glob("*.py")):
    before = path.read_text()
    after = before.replace("return int(", "return round(")
    if after != before:
        path.write_text(after)
        print(f"Changed {path}")
