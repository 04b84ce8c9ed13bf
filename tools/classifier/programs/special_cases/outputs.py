"""What a command prints, in the few cases where that feeds a pipe or names a path."""

from tools.classifier.bash.scanner import decode_escapes
from tools.classifier.programs.arguments import Arguments
from tools.classifier.programs.judgement import UNKNOWN, Circumstances

# Stands for the process id of one of the line's own jobs, in the form that `kill` knows them by.
OWN_JOB = "%+"


def output_of(arguments: Arguments, context: Circumstances) -> str | None:
    words = list(arguments.words)
    match [arguments.name, *words]:
        case ["echo", "-n", *rest]:
            return " ".join(rest)
        case ["echo", "-e", *rest]:
            return _decoded(" ".join(rest)) + "\n"
        case ["echo", *rest]:
            return " ".join(rest) + "\n"
        case ["printf", template, *rest] if template != "-v":
            return _printf(template, rest)
        case ["cat"] | ["cat", "-"] | ["tee", *_]:
            return context.stdin or None
        case [":" | "true"] | ["cat", "/dev/null"]:
            return ""
    return _named_place(arguments.name, words, context)


def _named_place(name: str, words: list[str], context: Circumstances) -> str | None:
    match [name, *words]:
        case ["pwd"]:
            return str(context.cwd)
        case ["git rev-parse", "rev-parse", "--show-toplevel"]:
            return str(context.workspace_paths.root)
        case ["mktemp"] | ["mktemp", "-d"] if context.workspace_paths.private_tmp:
            return "/tmp/tmp.XXXXXXXXXX"
        case ["jobs", "-p"]:
            return OWN_JOB
        case ["which", program] | ["command", "-v", program]:
            return program
    return None


def _printf(template: str, values: list[str]) -> str:
    first, *rest = _decoded(template).split("%s")
    if any("%" in text for text in (first, *rest)) or len(values) * len(template) > 100_000:
        return UNKNOWN
    if not rest:
        return first
    printed = []
    for start in range(0, len(values) or 1, len(rest)):  # the template repeats for more values
        batch = values[start : start + len(rest)] + [""] * len(rest)
        printed += [first, *(value + text for value, text in zip(batch, rest, strict=False))]
    return "".join(printed)


def _decoded(text: str) -> str:
    return UNKNOWN.join(map(decode_escapes, text.split(UNKNOWN)))
