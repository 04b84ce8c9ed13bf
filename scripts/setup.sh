# Sourced by the other scripts: makes .venv, and sees to the system packages.
# shellcheck shell=bash

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
VENV=$ROOT/.venv

find_python() {
  local candidate system=
  # A distribution's build is optimised, and faster than one that pyenv or its like has compiled.
  if /usr/bin/python3 -c 'import ensurepip' 2>/dev/null; then system=/usr/bin/python3; fi
  for candidate in ${PYTHON:-} $system python3 python3.13 python3.12 python3.11; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  echo "Helix needs Python 3.11 or newer. Set PYTHON to one." >&2
  return 1
}

# Debian's own Python cannot make a virtual environment until one more package is there.
make_venv() {
  local python
  python=$(find_python)
  if ! "$python" -c 'import ensurepip' 2>/dev/null; then
    install_packages python3-venv || {
      echo "Python cannot make a virtual environment. Run: sudo apt-get install python3-venv" >&2
      return 1
    }
  fi
  "$python" -m venv --clear "$VENV"
}

# Usage: ensure_venv EXTRA. Installs again only when the pins or the project's place change.
ensure_venv() {
  local extra=$1 wanted included stamp=$VENV/helix-$1.stamp
  wanted=$({ echo "$ROOT"; cat "$ROOT/pyproject.toml" "$ROOT/constraints.txt"; } | cksum)
  if [ -x "$VENV/bin/python" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then return; fi
  echo "Installing Helix's Python packages into .venv ..." >&2
  "$VENV/bin/python" -m pip --version >/dev/null 2>&1 || make_venv
  (cd "$ROOT" && "$VENV/bin/python" -m pip install --quiet --disable-pip-version-check \
    --constraint constraints.txt --editable ".[$extra]") >&2
  # Each of these extras includes the ones before it.
  for included in all quick dev; do
    echo "$wanted" >"$VENV/helix-$included.stamp"
    if [ "$included" = "$extra" ]; then break; fi
  done
}

install_packages() {
  [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null || return 1
  echo "Installing $* ..." >&2
  apt-get update -qq >&2 || true
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# Usage: ensure_program PROGRAM PACKAGE CONSEQUENCE. Under CI=true, doing without is a failure.
ensure_program() {
  local program=$1 package=$2 consequence=$3
  if command -v "$program" >/dev/null; then return; fi
  if install_packages "$package" && command -v "$program" >/dev/null; then return; fi
  echo "$program is missing, so $consequence. To mend that: sudo apt-get install $package" >&2
  [ "${CI:-}" != true ]
}

# Chromium's headless shell is quicker. Not every distribution has it, so it is asked for only once.
ensure_browser() {
  local asked=$VENV/headless-shell.asked
  if command -v chromium-headless-shell >/dev/null; then return; fi
  if [ ! -e "$asked" ] && touch "$asked" && install_packages chromium-headless-shell; then return; fi
  ensure_program chromium chromium "the browser's tests are skipped"
}

# Prettier goes beside ruff and black, in .venv/bin.
ensure_prettier() {
  local version=3.10.3
  if [ "$("$VENV/bin/prettier" --version 2>/dev/null)" = "$version" ]; then return; fi
  echo "Installing Prettier into .venv ..." >&2
  if npm install --silent --global --prefix "$VENV" "prettier@$version" >&2; then return; fi
  echo "That failed, so the tests of Prettier are skipped." >&2
  [ "${CI:-}" != true ]
}

# Gitea has a folder of its own, because its package brings another git and perl.
ensure_gitea() {
  local folder=$VENV/gitea
  if [ -e "$folder/ready" ] || ! command -v micromamba >/dev/null; then return; fi
  echo "Installing Gitea into .venv ..." >&2
  rm -rf "$folder"
  if micromamba create --quiet --yes --prefix "$folder" --channel conda-forge 'gitea=1.25' >&2; then
    touch "$folder/ready"
  else
    echo "That failed, so the tests that need Gitea are skipped." >&2
  fi
}

ensure_alertmanager() {
  if command -v alertmanager >/dev/null; then return; fi
  ensure_program prometheus-alertmanager prometheus-alertmanager "the test of alerts is skipped"
}

# Real programs for the tests of connections. Without micromamba, those on PATH have to do.
ensure_infrastructure() {
  local folder=$VENV/programs
  if [ -e "$folder/ready" ] || ! command -v micromamba >/dev/null; then return; fi
  echo "Installing OpenTofu, Kubernetes and Prometheus into .venv ..." >&2
  rm -rf "$folder"
  if micromamba create --quiet --yes --prefix "$folder" --channel conda-forge \
    opentofu kubernetes-client kubernetes-server etcd prometheus >&2; then
    touch "$folder/ready"
  else
    echo "That failed, so the tests that need them are skipped." >&2
  fi
}

# The presets' real agents. The tests run them only in the sandbox, against a scripted model.
ensure_agents() {
  local folder=$VENV/agents
  local packages=(
    @zed-industries/codex-acp@0.16.0 opencode-ai@1.19.5
    @agentclientprotocol/claude-agent-acp@0.117.1 @google/gemini-cli@0.72.0
  )
  if [ "$(cat "$folder/ready" 2>/dev/null)" = "${packages[*]}" ]; then return; fi
  echo "Installing Codex, opencode, Claude Code and Gemini CLI into .venv ..." >&2
  rm -rf "$folder"
  if npm install --silent --global --prefix "$folder" "${packages[@]}" >&2; then
    echo "${packages[*]}" >"$folder/ready"
  else
    echo "That failed, so the tests of real agents are skipped." >&2
  fi
}
