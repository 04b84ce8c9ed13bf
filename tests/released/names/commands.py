"""The commands and flags of `helix`, as its `--help` lists them."""

import re


def all_commands(server, words=()):
    """Descriptions by command, such as `helix token create`."""
    text = server.helix(*words, "--help").stdout
    found = {" ".join(["helix", *words]): describe(text)}
    for entry in _entries(text, "Commands"):
        found |= all_commands(server, (*words, entry.split()[0]))
    return found


def describe(help_text):
    usage = help_text.partition("\n\n")[0].partition("[OPTIONS]")[2].split()
    flags = {}
    for entry in _entries(help_text, "Options"):
        declaration = re.split(r"\s{2,}|\n", entry)[0]
        value = re.sub(r"^(-[\w-]+[ ,/]*)+", "", declaration)
        choices = re.fullmatch(r"\[(.*\|.*)\]", value)
        for name in re.findall(r"(?:^| )(-[\w-]+)", declaration):
            flags[name] = {
                "takes_value": bool(value),
                "choices": choices[1].split("|") if choices else [],
                "required": bool(re.search(r"\brequired\]\s*$", entry)),
            }
    return {
        "arguments": len(usage),
        "required_arguments": sum(not word.startswith("[") for word in usage),
        "flags": flags,
    }


def _entries(help_text, heading):
    section = help_text.partition(f"\n{heading}:\n")[2].partition("\n\n")[0]
    return re.split(r"^  (?=\S)", section, flags=re.MULTILINE)[1:]


def breaks(released, current):
    """One sentence for each way in which a command line written for `released` would fail."""
    found = []
    for command, old in released.items():
        if command in current:
            found += [f"{command} {change}" for change in _changes(old, current[command])]
        else:
            found.append(f"{command} is gone")
    return found


def _changes(old, new):
    if new["arguments"] < old["arguments"]:
        yield "takes fewer arguments"
    if new["required_arguments"] > old["required_arguments"]:
        yield "requires more arguments"
    for name, was in old["flags"].items():
        if not (now := new["flags"].get(name)):
            yield f"has lost {name}"
        elif now["takes_value"] != was["takes_value"]:
            yield f"takes {name} in another way"
        elif now["choices"] and not (was["choices"] and {*was["choices"]} <= {*now["choices"]}):
            yield f"takes fewer values for {name}"
    for name, now in new["flags"].items():
        if now["required"] and not old["flags"].get(name, {}).get("required"):
            yield f"requires {name}"
