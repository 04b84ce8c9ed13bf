"""Git in the sandbox acts as it does in the owner's terminal, and gets no credential."""

import pytest

from tools.git.settings import Setting
from tools.git.sharing import holds_credential, is_shared
from tools.sandbox.unconfined import Unconfined

UPPER = '[filter "up"]\nclean = {}\n'
WORK = "[user]\nemail = work@example.com\n"
COMMIT = "git add -A && git commit -qm one"
SIDES = (
    f"echo a > f && {COMMIT} && git switch -qc side && echo b > f && {COMMIT} && "
    f"git switch -q main && echo c > f && {COMMIT}"
)
STORED = f"echo hello > a.txt && {COMMIT} && git cat-file -p HEAD:a.txt"
LISTED = "touch a.log b.txt && git add -A && git ls-files"
AUTHOR = "git commit -q --allow-empty -m one && git log --format=%ae"

# The files of the owner's home folder, a command, and what the command prints.
CASES = {
    "filter": (
        {".gitconfig": UPPER.format("tr a-z A-Z"), ".config/git/attributes": "*.txt filter=up"},
        STORED,
        "HELLO\n",
    ),
    "filter that is a script in the home folder": (
        {
            ".gitconfig": UPPER.format("sh ~/lib/up.sh") + "[core]\nattributesFile = ~/attributes",
            "lib/up.sh": "tr a-z A-Z",
            "attributes": "*.txt filter=up",
        },
        STORED,
        "HELLO\n",
    ),
    "filter with no smudge": (
        {".gitconfig": UPPER.format("tr a-z A-Z"), ".config/git/attributes": "*.txt filter=up"},
        f"echo hello > a.txt && {COMMIT} && rm a.txt && git checkout -q . && cat a.txt",
        "HELLO\n",
    ),
    "default ignore file": ({".config/git/ignore": "*.log"}, LISTED, "b.txt\n"),
    "named ignore file": (
        {".gitconfig": "[core]\nexcludesFile = ~/no", "no": "*.txt", ".config/git/ignore": "*.log"},
        LISTED,
        "a.log\n",
    ),
    "system config": (
        {"../system-gitconfig": "[core]\nabbrev = 9"},
        "git config core.abbrev",
        "9\n",
    ),
    "autocrlf": (
        {".config/git/config": "[core]\nautocrlf = input"},
        r"printf 'a\r\n' > f && git add f 2>/dev/null && git cat-file -s :f",
        "2\n",
    ),
    "safecrlf": (
        {".gitconfig": "[core]\nautocrlf = input\nsafecrlf"},
        r"printf 'a\r\n' > f; git add f 2>/dev/null || echo refused",
        "refused\n",
    ),
    "eol": (
        {".gitconfig": "[core]\neol = crlf", ".config/git/attributes": "* text"},
        "echo a > f && git add f 2>/dev/null && rm f && git checkout -q f && wc -c < f",
        "3\n",
    ),
    "include": ({".gitconfig": "[include]\npath = w", "w": WORK}, AUTHOR, "work@example.com\n"),
    "setting after an include": (
        {".gitconfig": "[include]\npath = w\n[user]\nemail = last@example.com", "w": WORK},
        AUTHOR,
        "last@example.com\n",
    ),
    "gitdir": (
        {".gitconfig": '[includeIf "gitdir:project/"]\npath = ~/w', "w": WORK},
        AUTHOR,
        "work@example.com\n",
    ),
    "gitdir of another project": (
        {".gitconfig": '[includeIf "gitdir:~/other/"]\npath = ~/w', "w": WORK},
        AUTHOR,
        "ada@example.com\n",
    ),
    "onbranch": (
        {".gitconfig": '[includeIf "onbranch:job/"]\npath = w', "w": WORK},
        f"git config user.email && git switch -qc job/1 && {AUTHOR}",
        "ada@example.com\nwork@example.com\n",
    ),
    "hooks": (
        {".gitconfig": "[core]\nhooksPath = ~/hooks", "hooks/pre-commit": "#!/bin/sh\necho hooked"},
        "git commit -q --allow-empty -m one 2>&1",
        "hooked\n",
    ),
    "template": (
        {
            ".gitconfig": "[init]\ntemplateDir = ~/t\ndefaultBranch = trunk",
            "t/info/exclude": "*.log",
        },
        f"git init -q new && cd new && {LISTED} && git branch --show-current",
        "b.txt\ntrunk\n",
    ),
    "merge driver": (
        {
            ".gitconfig": '[merge "mine"]\ndriver = ~/keep %A',
            "keep": '#!/bin/sh\necho merged > "$1"',
            ".config/git/attributes": "f merge=mine",
        },
        f"{SIDES} && git merge -q --no-edit side >/dev/null && cat f",
        "merged\n",
    ),
    "pull": (
        {".gitconfig": "[pull]\nrebase = true"},
        f"{SIDES} && git pull -q -X ours . side 2>/dev/null && git rev-list --merges --count HEAD",
        "0\n",
    ),
    "alias": ({".gitconfig": '[alias]\nhi = "!echo \\"a  b\\" \\\n c"'}, "git hi", "a  b c\n"),
    "address": (
        {".gitconfig": '[url "https://git.example/"]\ninsteadOf = ex:'},
        "git ls-remote --get-url ex:shop",
        "https://git.example/shop\n",
    ),
}


@pytest.mark.parametrize(("files", "command", "printed"), CASES.values(), ids=list(CASES))
def test_git_acts_as_in_the_owners_terminal(owner, bench, files, command, printed):
    for name, text in files.items():
        if name == ".gitconfig":
            owner.configure(text)
        else:
            owner.write(name, text, 0o755 if text.startswith("#!") else 0o644)
    assert bench.rehearse(command).output == printed
    assert owner.run(command) == printed


@pytest.mark.parametrize("confined", [True, False])
@pytest.mark.parametrize(
    ("variable", "value"), [("XDG_CONFIG_HOME", "xdg"), ("GIT_CONFIG_GLOBAL", "xdg/git/config")]
)
def test_variables_say_where_the_owners_config_is(
    owner, bench, monkeypatch, variable, value, confined
):
    owner.write("xdg/git/config", "[core]\nabbrev = 9")
    monkeypatch.setenv(variable, str(owner.home / value))
    if not confined:
        bench.sandbox = Unconfined(problem="There is none.", remedy="")
    assert bench.directly("git config core.abbrev").output == "9\n"


def test_a_gitdir_condition_holds_through_a_link(owner, bench):
    (owner.home / "work").symlink_to(bench.root)
    owner.write("w", WORK)
    owner.configure('[includeIf "gitdir:./work/"]\npath = w')
    assert bench.rehearse(AUTHOR).output == "work@example.com\n"


def test_a_change_of_the_config_reaches_the_next_call(owner, bench):
    assert bench.rehearse(AUTHOR).output == "ada@example.com\n"
    owner.configure(WORK)
    assert bench.rehearse(AUTHOR).output == "work@example.com\n"


def test_a_config_that_git_refuses_is_not_passed_over(owner, bench):
    owner.configure("[broken")
    tried = bench.rehearse(AUTHOR)
    assert not tried.ok
    assert "gitconfig-is-invalid" in tried.output


@pytest.mark.parametrize("scope", ["--global", "--local"])
def test_a_filter_that_cannot_run_in_the_sandbox_stops_the_commit(owner, bench, scope):
    owner.write("rules", "y/ehlo/EHLO/")
    owner.run(f"git config {scope} filter.up.clean 'sed -f ~/rules'")
    bench.write(".gitattributes", "*.txt filter=up")
    tried = bench.rehearse(STORED)
    assert not tried.ok
    assert "clean filter 'up' failed" in tried.output
    assert owner.run(STORED) == "HELLO\n"


def test_a_filter_with_a_password_stops_the_commit_and_keeps_the_password(owner, bench):
    owner.configure(UPPER.format("openssl enc -aes-256-cbc -pass pass:canary"))
    bench.write(".gitattributes", "*.txt filter=up")
    tried = bench.rehearse(f"git config --list; {STORED}")
    assert not tried.ok
    assert "Helix: filter.up.clean seems to hold a credential" in tried.output
    assert "canary" not in tried.output


def test_no_credential_enters_the_sandbox(owner, bench):
    credentials = """
        [credential]
        helper = store --file canary
        [http "https://git.example"]
        extraHeader = X-Key: canary
        proxy = http://me:canary@proxy.example
        [url "https://canary@git.example/"]
        insteadOf = https://git.example/
        [github]
        oauth = canary
        [sendemail]
        smtpPass = canary
        [lfs]
        url = https://me:canary@lfs.example
        [alias]
        up = !GH_TOKEN=canary gh pr create
        [core]
        excludesFile = ~/.git-credentials
    """
    owner.write(".git-credentials", "https://me:canary@git.example")
    owner.write("hooks/.env", "KEY=canary")
    owner.write("template/config", credentials)
    owner.write("more", credentials)
    owner.configure(f'{credentials}\n[includeIf "onbranch:main"]\npath = more')
    owner.configure("[core]\nhooksPath = ~/hooks\n[init]\ntemplateDir = ~/template")
    bench.write("look.sh", "git config --list; grep -r canary /etc/helix ~; env")
    for tried in (bench.rehearse("sh look.sh"), bench.directly("sh look.sh", network=True)):
        assert "user.name=Ada" in tried.output
        assert "canary" not in tried.output
        assert "[redacted" not in tried.output


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("url.ssh://git@git.example/.insteadof", "ex:"),
        ("alias.tokens", "grep token"),
        ("filter.crypt.clean", "crypt --password $PASSWORD"),
        ("filter.lfs.clean", "/nix/store/0c5zm1x8hqy9k2d7f3bwv6n4srj1alpg-lfs/bin/git-lfs clean"),
        ("user.signingkey", "0123456789ABCDEF0123456789ABCDEF01234567"),
    ],
)
def test_ordinary_settings_are_not_taken_for_credentials(key, value):
    assert is_shared(Setting(key, value))
    assert not holds_credential(Setting(key, value))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("remote.origin.mirror", "true"),
        ("remote.origin.push", "+refs/heads/*:refs/heads/*"),
        ("help.autocorrect", "immediate"),
        ("url.git@git.example:.insteadof", "https://git.example/"),
    ],
)
def test_a_push_is_not_made_forced_or_sent_over_ssh_by_a_setting(key, value):
    assert not is_shared(Setting(key, value))


def test_a_config_in_the_workspace_cannot_bring_outside_files_in(owner, bench):
    owner.write("private/notes", "canary")
    bench.write("dotfiles", "[core]\nexcludesFile = ~/private/notes\nhooksPath = ~/private")
    owner.configure(f"[include]\npath = {bench.root}/dotfiles")
    bench.write("look.sh", "grep -r canary /etc/helix ~ || echo none")
    assert bench.rehearse("sh look.sh").output == "none\n"


def test_an_alias_cannot_hide_a_push(owner, bench):
    owner.run("git init -q --bare remote.git && git commit -q --allow-empty -m one")
    owner.configure("[alias]\nship = push --force remote.git main")
    tried = bench.directly("git ship", network=True)
    assert "Write it out: git push --force remote.git main" in tried.output
    assert owner.run("git -C remote.git branch") == ""


def test_the_config_and_the_owners_hooks_are_read_only(owner, bench):
    owner.write("hooks/pre-commit", "")
    owner.configure("[core]\nhooksPath = ~/hooks")
    assert not bench.rehearse("git config --global alias.a b").ok
    assert not bench.rehearse('touch "$(git config core.hooksPath)/pre-push"').ok


def test_secret_files_stay_hidden_under_the_owners_own_ignores_and_attributes(owner, bench):
    bench.write("old.env", "KEY=earlier-canary")
    owner.run(COMMIT)
    bench.write("old.env", "KEY=later-value")
    bench.write(".env", "KEY=masked-value")
    owner.write("ignore", "!.env")
    owner.write("attributes", "*.env diff")
    owner.write("w", "[core]\nexcludesFile = ~/ignore\nattributesFile = ~/attributes")
    owner.configure('[includeIf "onbranch:main"]\npath = w\n[diff]\nexternal = cat')
    assert "earlier-canary" not in bench.rehearse("git diff").output
    assert bench.rehearse("git add -A && git ls-files").output == "old.env\n"
