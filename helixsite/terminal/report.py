"""Drawing the report of a run that has ended."""

from rich.text import Text

from helix_operator.shapes import Report
from helixsite.terminal.text import block, line

_MOST_FILES = 12


def draw(report: Report, last_said: str) -> list[Text]:
    """An answer in prose is the summary too, and is not printed twice."""
    lines = block(report.summary, "| ") if report.summary not in ("", last_said) else []
    if report.whereabouts:
        lines.append(line((report.whereabouts, "bold")))
    for file in report.changes[:_MOST_FILES]:
        lines.append(
            line(f"{file.change} {file.path}", (f"  +{file.added} -{file.removed}", "dim"))
        )
    if len(report.changes) > _MOST_FILES:
        lines.append(line(("The run's page lists the other files.", "dim")))
    if report.verified:
        lines.append(line(("Verified: ", "green"), "Every check passed after the last change."))
    lines += [line(("Not verified: ", "yellow"), doubt) for doubt in report.not_verified]
    if tokens := report.usage["tokens"]:
        lines.append(line(f"Cost: ${report.usage['cost_usd']:.2f}, {tokens:,.0f} tokens"))
    return lines
