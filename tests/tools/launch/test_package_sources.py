"""The package sources come from this machine's settings, as people write them."""

import os

import pytest

from tools.launch import package_settings, package_sources

PYPI = {"pypi.org", "files.pythonhosted.org"}
NPM = {"registry.npmjs.org", "registry.yarnpkg.com"}
CRATES = {"index.crates.io", "static.crates.io"}
MAVEN = {"repo.maven.apache.org", "repo1.maven.org"}
GEMS = {"rubygems.org", "index.rubygems.org"}
PUBLIC = PYPI | NPM | CRATES | MAVEN | GEMS | {"proxy.golang.org", "sum.golang.org"}
PIP_CONF = """[global]
# index-url = https://old.test/simple
index-url = https://ada:horse@pip.test/simple
proxy = http://proxy.test:3128
extra-index-url =
    https://one.test/simple
    https://two.test:8443/simple
"""
NPMRC = """; see https://wiki.test/npm
init-author-url=https://ada.test
https-proxy=http://proxy.test:3128
@corp:registry = "https://scope.test/npm/" # or https://comment.test
//scope.test/npm/:_authToken=${TOKEN}
"""
CARGO = """[source.crates-io]
replace-with = "mirror"
[source.mirror]
registry = "sparse+https://mirror.test/index/"  # https://comment.test
[http]
proxy = "http://proxy.test"
"""
SETTINGS_XML = """<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
  <!--
  <mirror><url>https://old.test</url></mirror>
  -->
  <mirrors><mirror><mirrorOf>*</mirrorOf><url>https://maven.test/all</url></mirror></mirrors>
</settings>"""


@pytest.fixture
def sources(tmp_path, monkeypatch):
    """Gives the sources of a machine that has only these files and variables."""
    for name in list(os.environ):
        if name.upper().startswith(("PIP_", "UV_", "NPM_", "YARN_", "COREPACK_", "CARGO_", "GO")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    for program, files in list(package_settings._FILES.items()):
        own = [name for name in files if not name.startswith("/etc")]
        monkeypatch.setitem(package_settings._FILES, program, own)

    def given(settings):
        for name, text in settings.items():
            if name.isupper():
                monkeypatch.setenv(name, text.replace("~", str(tmp_path)))
            else:
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(text)
        return set(package_sources.of_this_machine())

    return given


@pytest.mark.parametrize(
    ("settings", "added", "dropped"),
    [
        ({}, set(), set()),
        ({".pip/pip.conf": PIP_CONF}, {"pip.test", "one.test", "two.test:8443"}, set()),
        (
            {".pip/pip.conf": PIP_CONF, "UV_DEFAULT_INDEX": "https://pip.test"},
            {"pip.test", "one.test", "two.test:8443"},
            PYPI,
        ),
        (
            {
                ".pip/pip.conf": "[install]\nindex_url=https://old.test",
                "PIP_INDEX_URL": "https://a.test",
            },
            {"a.test"},
            set(),
        ),
        (
            {"own.ini": "[global]\nindex-url=https://a.test", "PIP_CONFIG_FILE": "~/own.ini"},
            {"a.test"},
            set(),
        ),
        ({"PIP_INDEX_URL": "http://localhost/simple"}, {"localhost:80"}, set()),
        (
            {
                ".config/uv/uv.toml": '[[index]]\nurl = "https://a.test"',
                "PIP_INDEX_URL": "https://a.test",
            },
            {"a.test"},
            set(),
        ),
        (
            {
                ".config/uv/uv.toml": 'publish-url = "https://up.test"\n[[index]]\nurl = "https://a.test"\n'
                "default = true",
                "PIP_INDEX_URL": "https://a.test",
            },
            {"a.test"},
            PYPI,
        ),
        ({"UV_INDEX": "torch=https://a.test/cpu https://b.test"}, {"a.test", "b.test"}, set()),
        ({".npmrc": NPMRC}, {"scope.test"}, set()),
        ({".npmrc": "registry=https://${MIRROR}/npm/", "MIRROR": "a.test"}, {"a.test"}, NPM),
        ({".yarnrc": 'registry "https://a.test"'}, {"a.test"}, {"registry.yarnpkg.com"}),
        ({".yarnrc.yml": 'npmRegistryServer: "https://a.test"'}, {"a.test"}, set()),
        ({".cargo/config.toml": CARGO}, {"mirror.test"}, CRATES),
        (
            {".cargo/config.toml": '[registries]\ncorp = { index = "sparse+https://a.test/" }'},
            {"a.test"},
            set(),
        ),
        (
            {".config/go/env": "GOPROXY=https://a.test,b.test|direct\nGOSUMDB=off"},
            {"a.test", "b.test"},
            {"proxy.golang.org", "sum.golang.org"},
        ),
        ({"GOPROXY": "https://a.test,direct"}, {"a.test"}, {"proxy.golang.org"}),
        ({".m2/settings.xml": SETTINGS_XML}, {"maven.test"}, MAVEN),
        (
            {".gemrc": ":sources:\n- https://a.test/\nhttp_proxy: http://proxy.test"},
            {"a.test"},
            GEMS,
        ),
        (
            {
                ".pip/pip.conf": "nonsense",
                ".config/uv/uv.toml": "index = 3\npip = []",
                ".cargo/config.toml": "[",
                ".m2/settings.xml": "<",
            },
            set(),
            set(),
        ),
    ],
)
def test_settings_add_sources_or_replace_the_public_ones(sources, settings, added, dropped):
    assert sources(settings) == (PUBLIC | added) - dropped
