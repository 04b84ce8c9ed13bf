"""Seeded shell commands that change files, folders, links and modes."""

import subprocess

NAMES = ["a", "b", "d", "d/a", "d/e", "d/e/f", "g", "g/h", "é x"]
ODD_NAMES = [*NAMES, "./-rf", "d/*", ':(top)"q', "back\\slash ", b"new\nline", b"d/not utf-8 \xff"]
RENAME = "rename($ARGV[0], $ARGV[1]) or die $!"  # mv would fall back on copying
OPERATIONS = [
    "echo {word} > {p}",
    "echo {word} >> {p}",
    ": > {p}",
    ": >> {p}",
    "printf '\\0\\377{word}' > {p}",
    "mkdir -p {p}",
    "rm -rf {p}",
    "rmdir {p}",
    "rm -rf {p} && mkdir {p}",
    "rm -rf {p} && echo {word} > {p}",
    "rm -rf {p} && ln -s {name} {p}",
    "mv {p} {q}",
    "cp -r {p} {q}",
    f"perl -e '{RENAME}' {{p}} {{q}}",
    "chmod {mode} {p}",
    "sed -i s/o/0/ {p}",
]


def script(rng, length, names=NAMES):
    def one():
        p, q = (
            f"'{name}'" if isinstance(name, str) else _escaped(name)
            for name in rng.sample(names, 2)
        )
        mode, word = rng.choice(["700", "755", "750"]), rng.choice(["one", "two", "three"])
        return rng.choice(OPERATIONS).format(
            p=p, q=q, mode=mode, word=word, name=rng.choice("abdg")
        )

    return "; ".join(one() for _ in range(length)) + "; true"


def run_directly(command, root):
    subprocess.run(["bash", "-c", command], cwd=root, capture_output=True, check=True)


def plant(rng, root, names=NAMES):
    run_directly("mkdir -p d/e g; echo one > a; echo two > d/a; echo three > d/e/f", root)
    run_directly(script(rng, 4, names), root)


def _escaped(name):
    return "$'" + "".join(f"\\x{byte:02x}" for byte in name) + "'"
