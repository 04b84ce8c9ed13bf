"""Where nothing is rehearsed, a name alone never makes a call safe. No command here is ever run."""

import pytest

from tools.core.errors import Refused
from tools.core.risk import Risk
from tools.external.gate import outside_tool
from tools.registry import find_tool
from tools.secrets.connections import Connection, Keyring


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


@pytest.fixture
def project(bench):
    """A workspace with a virtual environment and packages, as their managers lay them out."""
    for name in ("app.py", "other.ini", "other.js", ".venv/pyvenv.cfg", ".venv/bin/ruff"):
        bench.write(name)
    bench.write("node_modules/eslint/bin/eslint.js")
    (bench.root / "node_modules/.bin").mkdir()
    (bench.root / "node_modules/.bin/eslint").symlink_to("../eslint/bin/eslint.js")
    return bench


def at_the_gate(bench, command, **more):
    args = {"command": command, **more}
    return outside_tool("shell", args).assess(bench.context(), args)


def is_safe_through_a_connection(bench, command):
    programs = ["kubectl", "helm", "gh", "git", "psql", "mysql", "docker", "gcloud", "systemctl"]
    connection = Connection(name="c", programs=programs, development=True)
    bench.options = {"keyring": Keyring({"c": connection}), "used_connections": ["c"]}
    try:
        found = find_tool("shell").assess(
            bench.context(), {"command": command, "connections": ["c"]}
        )
    except Refused:
        return False
    return found.risk is Risk.SAFE


MORE_THAN_A_READ = lines(r"""
    sort -o app.py app.py
    sort --out=app.py notes
    sort --compress-prog=./x notes
    sed --in-pl s/a/b/ app.py
    sed -n --expr='w app.py' p
    awk --pretty-print=app.py 1
    sdiff -o app.py a b
    less '+!touch x' app.py
    fd -x tee
    dd of=/dev/null of=app.py
    zip t app.py
    unrar x -psecret a.rar
    gzip -S -c app.py
    tar tfI a.tar ./x
    tar -tf a.tar --index-file=app.py
    rsync -n --no-dry-run a/ b/
    rsync -n --log-file=app.py a/ b/
    yq -s .name all.yaml
    mlr put 'system("x")' a.csv
    openssl dgst -engine ./x.so app.py
    jobs -x touch a
    compgen -W '$(touch a)'
    bash -n +n x.sh
    hostname other.example
    ip l s eth0 down
    git -c core.fsmonitor=./x status
    cat=./x git --config-env core.pager=cat log
    git --git-dir=planted log
    git --attr-source log push
    git diff --output=app.py
    git rev-list --output=app.py HEAD
    git stash show --output app.py
    git grep --open-files=./x a
    git clean -n --no-dry-run -f
    git merge show
    git bisect visualize ./x
    git bundle create verify HEAD
    hg log --config 'alias.log=!x'
    GIT_DIR=planted git status
    GIT_TRACE=$PWD/app.py git status
    PYTHONPATH=planted mypy .
    RUFF_OUTPUT_FILE=app.py ruff check
    ruff check --config fix=true
    ruff check --fix
    mypy --config-file other.ini .
    mypy --python-executable ./x .
    mypy --html-report src .
    mypy @other.ini
    pylint --init-h='import x' app
    pylint --load-plugins x app
    flake8 --output-f=app.py
    bandit -o app.py -r .
    autopep8 --in app.py
    eslint -c other.js .
    eslint --rulesdir rules .
    eslint -f ./other.js .
    prettier --plugin ./other.js --check .
    tsc --noEmit false
    node --import ./other.js --check a.js
    rubocop -r ./x
    rubocop -x
    clang-tidy -fix a.c
    gcc -fsyntax-only -fplugin=./x.so a.c
    go vet --vettool=./x
    pip --python ./x list
    helm template . --post-renderer ./x
    kustomize build --enable-exec .
    terraform providers mirror copies
    rake routes db:migrate
    gradle tasks run
    flask -A other routes
    sqlite3 --cmd '.shell touch a' a.db .tables
    ./ls
    ./gradlew tasks
    python manage.py check
    node_modules/.bin/cat app.py
    .venv/bin/git status
    /tmp/planted/bin/ls
    source planted/bin/activate
""")
ORDINARY_READS = lines(r"""
    ls -la && cat app.py | sort -u | head -n 5
    sort --check app.py
    grep -n --color=never --include='*.py' x app.py
    rg --files --no-config
    tar -tzf a.tgz
    dd if=app.py bs=1 count=4
    ip -br addr
    ip route show
    date +%F
    git --no-pager log --oneline -n 5
    git -c color.ui=never diff --stat
    git diff --check
    git branch --merged main --no-merged next
    git branch --list 'fix-*'
    git stash list
    git clean -n
    git notes show
    LC_ALL=C NO_COLOR=1 GIT_PAGER=cat git status
    ruff check --output-format=json --no-fix .
    ruff check --fix --diff
    ruff format --check --config pyproject.toml
    .venv/bin/ruff check
    source .venv/bin/activate && uv run ruff check
    mypy --strict --config-file mypy.ini --python-version 3.12 .
    python -m pylint --rcfile=.pylintrc --output-format=json app
    flake8 --max-line-length 100 --config setup.cfg
    npx eslint -c eslint.config.js --fix-dry-run .
    node_modules/.bin/eslint -f json .
    tsc --noEmit -p tsconfig.json --pretty false
    shellcheck -x -a --shell=bash run.sh
    golangci-lint run -c .golangci.yml
    go vet ./...
    pip --quiet list
    helm template shop ./chart
    /usr/bin/git status
""")


def test_the_gate_takes_no_command_for_a_read_that_can_write_or_run_code(project):
    assert [c for c in MORE_THAN_A_READ if at_the_gate(project, c).risk is Risk.SAFE] == []


def test_the_gate_lets_ordinary_reads_through(project):
    assert [c for c in ORDINARY_READS if at_the_gate(project, c).risk is not Risk.SAFE] == []


@pytest.mark.parametrize(
    ("planted", "text", "command"),
    [
        (".venv/bin/ls", "x", "uv run ls"),
        ("node_modules/.bin/prettier", "x", "npx prettier --check ."),
        ("mypy.py", "x", "python -m mypy ."),
        ("json/__init__.py", "x", "python -m json.tool a.json"),
        ("package.json", '{"scripts": {"eslint": "./x"}}', "yarn eslint ."),
    ],
)
def test_a_workspaces_program_is_not_trusted_for_a_well_known_name(project, planted, text, command):
    assert at_the_gate(project, command).risk is Risk.SAFE
    project.write(planted, text)
    assert at_the_gate(project, command).opaque


def test_git_in_a_bare_repository_of_the_workspace_is_unread_code(project):
    project.write("planted/HEAD")
    project.write("planted/refs/heads/main")
    assert at_the_gate(project, "git -C planted log").opaque


def test_variables_given_beside_a_command_make_it_unread_code(project):
    assert at_the_gate(project, "ls", env={"PATH": "planted"}).opaque


MORE_THAN_A_KNOWN_READ = lines(r"""
    make -f /tmp/helix-planted test
    make -C /tmp/helix-planted test
    make --makef=/tmp/helix-planted test
    make -f .pytest_cache/v/rules test
    make test PYTEST=./x
    make test ARGS='; ./x'
    cd /tmp/helix-planted && npm test
    pytest -p planted
    pytest -c /tmp/helix-planted
    pytest -o addopts=-pplanted
    pytest /tmp/helix-planted/test_a.py
    pytest --basetemp=src
    pytest --junitxml=app.py
    pytest $(cat options)
    PYTHONPATH=/tmp/helix-planted pytest
    PYTEST_ADDOPTS='-p planted' pytest
    /tmp/helix-venv/bin/pytest
    python /tmp/helix-planted/manage.py test
    python manage.py check --pythonpath /tmp/helix-planted
    jest --config '{"globalSetup": "./x"}'
    nyc ./x
    tox exec -- ./x
    rake test db:migrate
    cargo publish -p test
    cmake -E rm test
    kubectl --cache-dir get scale deploy web --replicas 0
    kubectl delete pod web --cache-dir --help
    kubectl config set-context other --dry-run
    printf -v KUBECONFIG other; kubectl get pods
    helm list --kube-apiserver https://other.example
    gh api list -X POST
    gh my-extension list
    git -C /tmp/helix-planted status
    git -c http.proxy=other.example push --dry-run
    git push --dry-run --no-dry-run
    git grep $(cat options) x
    docker stop logs
    docker --config /tmp/helix-planted ps
    gcloud compute instances stop list
    systemctl restart status
    psql -o '|./x' -c 'SELECT 1'
    echo 'SELECT 1' | psql --comm='UPDATE t SET a = 1 WHERE id = 2'
    mysql --init-command='DROP TABLE t' -e 'SELECT 1'
    mysql --pager=./x -e 'SELECT 1'
""")
KNOWN_READS = lines(r"""
    make test
    make -C api -f ci.mk test ARGS='-k login' V=1
    cd web && npm test -- --watch=false
    pytest -q -p no:cacheprovider -c ci/pytest.ini --junitxml=junit.xml --cov-report=xml
    pytest --basetemp=/tmp/helix-new -o log_cli=true
    PYTHONPATH=src DJANGO_SETTINGS_MODULE=shop.test .venv/bin/pytest tests/test_a.py
    python manage.py test --settings=shop.test --keepdb
    jest -c jest.e2e.config.js
    nyc mocha -r ts-node/register
    bin/rails test test/models/user_test.rb -n test_name
    cargo +nightly test --workspace
    go test -race ./...
    ./gradlew test
    kubectl get pods --all-namespaces --output=wide
    kubectl get pods --show-labels -o 'jsonpath={.items}'
    kubectl logs --previous purge-job
    kubectl apply --dry-run=server
    helm list --output json
    gh run view 7 --log
    gh run view --log 7
    gh pr diff 7
    git push --dry-run origin main
    docker compose logs web
    docker volume ls
    gcloud run services describe web
    gcloud dns record-set list
    systemctl status nginx
    psql -v ON_ERROR_STOP=1 -c 'SELECT 1'
""")


def test_a_connection_takes_no_command_for_a_known_read_or_test_that_is_more(project):
    assert [c for c in MORE_THAN_A_KNOWN_READ if is_safe_through_a_connection(project, c)] == []


def test_known_reads_and_tests_through_a_connection_are_safe(project):
    assert [c for c in KNOWN_READS if not is_safe_through_a_connection(project, c)] == []


@pytest.mark.parametrize(
    ("method", "path", "body", "risk"),
    [
        ("GET", "/api/orders", None, Risk.SAFE),
        ("GET", "/api/orders?_method=PUT", None, Risk.EXTERNAL),
        ("GET", "/api/orders?action=purge", None, Risk.DESTRUCTIVE),
        ("POST", "/graphql", {"query": "{ orders { id } }"}, Risk.SAFE),
        ("POST", "/graphql", {"query": "mutation { addOrder { id } }"}, Risk.EXTERNAL),
        ("POST", "/audit/_search", {"query": {"term": {"action": "delete"}}}, Risk.SAFE),
    ],
)
def test_a_request_that_fits_a_known_read_must_hide_no_change(bench, method, path, body, risk):
    reads = ["GET /api/*", "POST /graphql", "POST /*/_search"]
    connection = Connection(name="c", hosts=["shop.example"], reads=reads)
    bench.options = {"keyring": Keyring({"c": connection}), "used_connections": ["c"]}
    args = {"method": method, "url": f"https://shop.example{path}", "body": body, "connection": "c"}
    assert find_tool("http_request").assess(bench.context(), args).risk is risk


def test_with_the_hosts_network_a_loopback_server_is_not_the_lines_own(bench):
    args = {"command": "pytest; curl -X DELETE localhost:9200/orders", "network": True}
    assert find_tool("shell").assess(bench.context(), args).risk is Risk.DESTRUCTIVE
