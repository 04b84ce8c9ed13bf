import json
from dataclasses import replace

import pytest

from tools.sandbox.output import Output
from tools.secrets.redaction import Redactor, secret_values

VALUE = "sk-live-4f9a8b7c6d5e"
DOTENV = f"DEBUG=true\nAPI_KEY={VALUE}\nHOST=localhost\n"


@pytest.mark.parametrize(
    ("name", "content", "hidden", "left"),
    [
        (".env", DOTENV, [VALUE], ["DEBUG=true", "localhost"]),
        (".env", "export TOKEN='two words' # note\r\nPIN_PASS=4711\r\n", ["two words", "4711"], []),
        (".env", "STRIPE=whsec_9Xk2LmQ\nMODE=production\n", ["whsec_9Xk2LmQ"], ["production"]),
        (".env", "DB=postgres://app:p4ssw0rd@db/app\n", ["p4ssw0rd"], []),
        (".env", "POSTGRES_PASSWORD=postgres\n# postgres 15\n", ["=postgres"], ["postgres 15"]),
        ("id_rsa", f"-----BEGIN KEY-----\n{'Ab3/' * 16}\n-----END KEY-----\n", ["Ab3/Ab3/"], []),
        ("credentials.json", json.dumps({"private_key": f"a\n{'Zz9+' * 8}\nb"}), ["Zz9+Zz9+"], []),
        (".netrc", "machine example.com login me password s3cr3t!\n", ["s3cr3t!"], []),
        (".pgpass", "db:5432:app:me:s3cr3t!\n", ["s3cr3t!"], []),
        (
            "secrets.yml",
            "api_token: |\n  block-value-1\nkeys:\n  - item-value-2\n",
            ["value-1", "value-2"],
            [],
        ),
        ("secrets.json", '{"version":1,"token":"minified-3"}', ["minified-3"], []),
        (
            ".npmrc",
            "registry=https://r.example.com/a1\n//r/:_authToken=npm_4x\n",
            ["npm_4x"],
            ["a1"],
        ),
        ("master.key", "0f3a9c", ["0f3a9c"], []),
    ],
)
def test_values_are_found_and_settings_are_left(name, content, hidden, left):
    shown = Redactor(secret_values(name, content.encode())).redact(content)
    assert [value for value in hidden if value in shown] == []
    assert [value for value in left if value not in shown] == []


def test_no_piece_of_a_value_shows_where_output_is_cut():
    output = Output(Redactor({VALUE: "KEY"}))
    output.add(VALUE[:12].encode())
    assert output.latest() == ""
    for _ in range(60_000):
        output.add(f"{VALUE[12:]} \x1b[1m{VALUE[:12]}\x1b[0m".encode())
    assert VALUE[:4] not in output.text()
    assert VALUE[-4:] not in output.text()


def test_an_untracked_secret_file_looks_empty_until_it_is_named(either):
    either.write("api/.env", DOTENV)
    either.write("show.sh", "cat api/.env; grep -q KEY api/.env")
    masked = either.rehearse("bash show.sh")
    assert "DEBUG" not in masked.output
    assert 'secrets: ["api/.env"]' in masked.output
    assert "DEBUG" not in either.directly("bash show.sh", network=True).output
    named = either.directly("bash show.sh", secrets=["api/.env"])
    assert named.output == DOTENV.replace(VALUE, "[redacted:API_KEY]")


def test_a_workspace_adds_patterns_of_its_own(bench):
    bench.workspace_paths = replace(bench.workspace_paths, secret_patterns=("vault/", "*.token"))
    for name in ("vault/a.txt", "x/deploy.token"):
        bench.write(name, VALUE)
    assert bench.rehearse("grep -r sk- .; true").output == ""
    assert bench.call("search", pattern="sk-").output == "No matches."


def test_git_neither_commits_nor_cleans_away_a_mask(either, git):
    either.write(".env", DOTENV)
    either.write("a")
    either.rehearse("git add -A && git commit -qm All && git clean -fdq").apply()
    assert git("ls-files") == "a\n"
    assert (either.root / ".env").read_text() == DOTENV


def test_a_tracked_secret_file_stays_whole_and_shows_no_value_old_or_new(bench, git):
    for content in ("API_KEY=an-older-value\n", DOTENV):
        bench.write(".env", content)
        git("add", ".")
        git("commit", "-qm", "Key")
    output = (
        bench.rehearse("git commit -qam Again --allow-empty; git log -p; grep -r KEY .env*")
        .apply()
        .output
    )
    assert "[redacted:API_KEY]" in output
    assert not any(value in output for value in (VALUE, "an-older-value"))
    assert git("show", "HEAD:.env") == DOTENV


def test_a_diff_shows_neither_the_old_value_nor_the_new(bench):
    bench.write(".env", DOTENV)
    tried = bench.call("write_file", path=".env", content="DEBUG=false\nAPI_KEY=brand-new-value\n")
    (file,) = tried.preview.files
    assert (tried.risk, "+DEBUG=false" in file.diff) == ("destructive", True)
    assert not any(value in file.diff for value in (VALUE, "brand-new-value"))


def test_a_search_cannot_probe_a_value(bench):
    bench.write(".env", DOTENV)
    bench.write("copy.txt", VALUE)
    assert bench.call("search", pattern="sk-live-4").output == "No matches."


def test_a_value_of_a_structured_file_is_known_on_its_own():
    values = secret_values("secrets.json", b'{"version":1,"token":"minified-3"}')
    assert Redactor(values).redact("sent minified-3") == "sent [redacted:token]"


def test_git_shows_no_diff_of_a_secret_file_that_is_gone(bench, git):
    bench.write("api/.env.production", DOTENV)
    bench.write(".env.example", "API_KEY=yours")
    git("add", ".")
    git("commit", "-qm", "Oops")
    git("rm", "api/.env.production")
    output = bench.rehearse("git log -p").output
    assert (VALUE in output, "API_KEY=yours" in output) == (False, True)


def test_naming_an_outside_folder_does_not_unmask_its_secret_files(bench, tmp_path):
    bench.write("../logs/.env", DOTENV)
    assert "DEBUG" not in bench.directly(f"grep -r . {tmp_path}/logs").output


def test_a_folder_moves_with_its_masked_file_and_a_copy_says_that_it_lacks_it(bench):
    bench.write("config/.env", DOTENV)
    assert "looked empty" in bench.rehearse("cp -r config backup").output
    bench.rehearse("mv config settings").apply()
    assert (bench.root / "settings/.env").read_text() == DOTENV
