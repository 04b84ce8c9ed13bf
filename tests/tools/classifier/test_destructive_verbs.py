"""What would destroy something in an outside system always asks. No command here is ever run."""

import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tools.classifier.commands import classify
from tools.classifier.http_requests import Request, destruction
from tools.core.risk import Risk
from tools.external.gate import outside_tool
from tools.registry import find_tool


@pytest.fixture
def context(bench):
    return bench.context()


@pytest.fixture
def workspace_paths(bench):
    return bench.workspace_paths


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


DESTROYING = lines(r"""
    rclone moveto photos/a.jpg box:old/a.jpg
    gsutil -m mv gs://one/logs gs://two/logs
    aws s3 mv s3://reports/q1.csv .
    aws ec2 revoke-security-group-ingress --group-id sg-1
    aws iam delete-user --user-name help
    aws dynamodb batch-write-item --request-items '{"T": [{"DeleteRequest": {}}]}'
    aws ec2 terminate-instances --instance-ids i-1 --dry-run --no-dry-run
    gcloud compute instances reset web-1
    gcloud storage rsync site gs://site --delete-unmatched-destination-objects
    az search service delete -n finder
    az vm reimage -g shop -n web
    az rest --method delete --url https://management.example/groups/shop
    doctl kubernetes cluster node-pool delete-node c p n
    heroku config:unset FEATURE
    vault lease revoke-prefix database/
    rpk topic trim-prefix orders --truncate
    kubectl delete pod web --dry-run=client --dry-run=none
    kubectl delete pod web --cache-dir --dry-run=client
    kubectl delete pod web --help=false
    kubectl exec web -- shopctl orders purge
    helm uninstall shop --dry-run=false
    terraform destroy -state plan
    grpcurl api.example:443 shop.Orders/DeleteOrder
    ssh web 'shopctl tenants wipe'
    rsync -a conf/ root@web:/etc/nginx/
    printf 'flush_all\r\n' | nc cache.example 11211
    echo FLUSHDB | redis-cli -h cache
    gh api -X DELETE repos/me/shop/hooks/1
    gh api graphql -f query='mutation { deleteIssue(input: {issueId: "1"}) { clientMutationId } }'
    glab api --method POST projects/1/jobs/2/erase
    git pull && shopctl volumes destroy data
    ssh web 'cat /dev/null > /srv/db'
    ssh web 'echo > app.log'
    ssh web 'echo x > /etc/hosts'
    ssh web 'echo x > /tmp/../srv/shop.db'
    ssh web 'echo x | sudo tee /etc/hosts'
    kubectl exec web -- sh -c ': > /data/db'
    lftp -e 'cd site; rm -r old; quit' files.example
    lftp -c 'open files.example && mirror -R --delete site'
    curl -Q '-DELE old.csv' ftp://files.example/
""")
ORDINARY = lines(r"""
    git push origin remove-old-code
    git fetch --prune origin cleanup
    gh issue create --title "Delete button" --label cleanup
    gh pr checkout remove-old-code
    gh pr edit 7 --remove-label bug
    gh workflow run cleanup-caches.yml
    gh api repos/me/purge-css/issues -f title='Delete button'
    kubectl logs purge-job
    kubectl rollout restart deployment cleanup-worker
    kubectl create job --from=cronjob/purge purge-now
    kubectl label pod web tier=front --overwrite
    kubectl delete pods --all --dry-run=server
    helm upgrade --install cleanup ./chart --cleanup-on-fail
    helm uninstall shop --dry-run
    pip install django-cleanup
    npm install del
    docker run --rm alpine true
    docker pull purge
    docker compose up -d --force-recreate --remove-orphans
    aws s3 rm --help
    aws s3 rm help
    aws s3 rm s3://reports --recursive --dryrun
    aws s3 sync site s3://site --delete --dryrun
    aws ec2 run-instances --block-device-mappings '[{"Ebs": {"DeleteOnTermination": true}}]'
    aws apigateway put-method --http-method DELETE
    aws lambda invoke --function-name delete-old out.json
    gcloud compute instances describe delete-me
    gcloud compute instances create web --no-deletion-protection
    az keyvault list-deleted
    restic forget --keep-last 3 --dry-run
    restic backup cleanup
    rclone copy trash box:trash
    fly logs purge-job
    redis-cli get delete
    redis-cli set job:1 purge
    scp site.tar web:/var/www/
    curl https://example.com/docs/delete.html
    mvn clean package
    ssh web 'uptime > /dev/null 2>&1'
    ssh web 'uptime > /tmp/load; date >> /srv/visits'
    ssh web 'journalctl -u shop > shop.txt'
    ssh web 'nohup shop > /var/log/shop.log &'
    lftp -e 'get cleanup; quit' files.example
    node -e "fetch(url, {method: 'POST', body: 'delete'})"
""")
UNKNOWN_DESTROYING = lines(r"""
    shopctl volumes destroy data
    shopctl --profile test --force volumes rm data
    shopctl apps:wipe shop
    shopctl deleteTenant 7
    shopctl deletebucket reports
    shopctl logs purge
    shopctl post delete 7
    shopctl backup delete-all
    shopctl sync here there --delete
    shopctl call --action=terminate
    shopctl api -XDELETE /tenants/7
    shopctl keys rotate
    shopctl api POST /tenants/7/purge
    ./scripts/purge_accounts.sh
    python tools/admin.py users remove ada
    python manage.py purge_orders
    node -e 'client.deleteQueue("jobs")'
    node -e "fetch(url, {method:'DELETE'})"
    python -c "requests.request('DELETE', url)"
    python - <<< "urlopen(Request(url, method='DELETE'))"
    ruby -e 'http.request(Net::HTTP::Delete.new(path))'
""")
UNKNOWN_ORDINARY = lines(r"""
    shopctl volumes list
    shopctl volumes create cleanup
    shopctl volumes describe delete-me
    shopctl volumes undelete data
    shopctl logs purge-job
    shopctl cleanup-policy list
    shopctl droplets resize web
    shopctl --name purge-job start
    shopctl volumes create data --delete-on-termination
    shopctl sync here there --delete=false
    shopctl note "delete this later"
    shopctl upload cleanup.sh
    shopctl run --rm job
    shopctl volumes destroy --help
    shopctl volumes destroy data --dry-run
""")


@pytest.mark.parametrize("command", DESTROYING)
def test_a_command_that_destroys_something_elsewhere_is_destructive(command, workspace_paths):
    assert classify(command, workspace_paths).risk is Risk.DESTRUCTIVE


@pytest.mark.parametrize("command", ORDINARY + UNKNOWN_ORDINARY)
def test_names_help_and_dry_runs_are_not_destructive(command, workspace_paths):
    assert classify(command, workspace_paths, online=True).risk < Risk.DESTRUCTIVE


@pytest.mark.parametrize("command", UNKNOWN_DESTROYING)
def test_the_verbs_of_unknown_programs_count_where_they_have_the_network(command, context):
    assessment = find_tool("shell").assess(context, {"command": command, "network": True})
    assert assessment.risk is Risk.DESTRUCTIVE


@pytest.mark.parametrize("command", UNKNOWN_DESTROYING)
def test_offline_an_unknown_program_is_left_to_its_rehearsal(command, workspace_paths):
    assert classify(command, workspace_paths).risk is Risk.WRITE


def test_the_gate_reads_the_verbs_of_unknown_programs(context):
    args = {"command": "shopctl volumes destroy data"}
    assert outside_tool("shell", args).assess(context, args).risk is Risk.DESTRUCTIVE


def test_the_reason_names_the_verb(workspace_paths):
    [part] = classify("gcloud compute instances reset web-1", workspace_paths).parts
    assert "`reset`" in part.reason


def graphql(query):
    return json.dumps({"query": query})


# The method, the path, the body, and whether the request destroys something.
REQUESTS = [
    ("DELETE", "/orders/7", "", True),
    ("POST", "/orders/_delete_by_query?conflicts=proceed", "{}", True),
    ("POST", "/orders/7/%64estroy/", "", True),
    ("POST", "/orders/remove/ada", "", True),
    ("POST", "/zones/1/purge_cache", "", True),
    ("POST", "/v1/orders:batchDelete", "", True),
    ("POST", "/api/chat.delete", "", True),
    ("POST", "/admin/delete_user.php", "id=7", True),
    ("POST", "/orders/7?_method=DELETE", "", True),
    ("POST", "/orders/7", "a=1&_method=delete", True),
    ("POST", "/rpc", '{"method": "host.delete", "params": [7]}', True),
    ("POST", "/_bulk", '{"index": {}}\n{}\n{"delete": {"_id": "7"}}\n', True),
    ("POST", "/update", "<delete><query>*:*</query></delete>", True),
    ("POST", "/", "DROP TABLE orders", True),
    ("POST", "/sql", '{"statement": "DELETE FROM orders"}', True),
    ("POST", "/graphql", graphql("mutation M($i: ID) { ok: orderDelete(id: $i) { id } }"), True),
    ("GET", "/?Action=DeleteQueue", "", True),
    ("GET", "/orders/7/delete", "", True),
    ("POST", "/api/users/delete_user/bob", "", True),
    ("POST", "/api/delete-project/shop", "", True),
    ("POST", "/api/drop-table/users", "", True),
    ("POST", "/v1/db/drop/users", "", True),
    ("POST", "/caches/flush/users", "", True),
    ("GET", "/posts?mode=delete&id=7", "", True),
    ("GET", "/issues?state=clean", "", False),
    ("GET", "/search?mode=compact", "", False),
    ("POST", "/namespaces/cleanup/pods", "{}", False),
    ("POST", "/projects/purge-css/issues", "{}", False),
    ("POST", "/repos/me/delete-branch/issues", "{}", False),
    ("GET", "/docs/delete", "", False),
    ("GET", "/simple/django-cleanup/", "", False),
    ("GET", "/search?q=drop+table+orders", "", False),
    ("POST", "/orders", '{"title": "Delete button", "delete": false}', False),
    ("POST", "/orders/deleted/search", "{}", False),
    ("POST", "/repos/me/purge-css/issues", "{}", False),
    ("POST", "/job/cleanup/build", "", False),
    ("PUT", "/files/cleanup.sh", "echo", False),
    ("POST", "/sql", '{"statement": "SELECT 1"}', False),
    ("POST", "/graphql", graphql("query { deleteLog { id } }"), False),
    ("POST", "/graphql", graphql('mutation { addNote(text: "delete me") { resetAt } }'), False),
]


def risks_at_every_door(context, method, path, body, headers):
    url, data = f"https://shop.example{path}", shlex.quote(body)
    given = [shlex.quote(f"{name}:{value}") for name, value in headers.items()]
    options = " ".join(f"--header {header}" for header in given)
    commands = [
        f"curl -sX {method} {options} --data-raw {data} '{url}'",
        f"wget --method={method} {options} --body-data={data} '{url}'",
        f"http --raw {data} {method} '{url}' {' '.join(given)}",
        f"echo {data} | gh api -X {method} {options} --input - '{path[1:]}'",
    ]
    risks = {command: classify(command, context.workspace_paths).risk for command in commands}
    args = {"method": method, "url": url, "body": body, "headers": headers}
    risks["the gate"] = outside_tool("http_request", args).assess(context, args).risk
    if not headers:  # the tool refuses to send the ones that are tried here
        risks["the tool"] = find_tool("http_request").assess(context, args).risk
    return risks


@pytest.mark.parametrize(("method", "path", "body", "destroys"), REQUESTS)
def test_a_request_has_the_same_risk_however_it_is_sent(context, method, path, body, destroys):
    risks = risks_at_every_door(context, method, path, body, {})
    assert risks == dict.fromkeys(risks, Risk.DESTRUCTIVE if destroys else Risk.EXTERNAL)


def test_a_header_that_overrides_the_method_counts_as_the_method(context):
    headers = {"X-HTTP-Method-Override": "DELETE"}
    risks = risks_at_every_door(context, "POST", "/orders/7", "", headers)
    assert risks == dict.fromkeys(risks, Risk.DESTRUCTIVE)


@pytest.mark.parametrize(
    "command",
    [
        "curl --json @request.json https://shop.example/graphql",
        "curl -K request.conf",
        "curl -d id=7 --url https://shop.example/orders/purge",
        "http shop.example/orders action=purge",
    ],
)
def test_a_request_is_read_from_its_files_and_its_short_forms(command, workspace_paths):
    (workspace_paths.root / "request.json").write_text(graphql("mutation { removeShop { id } }"))
    (workspace_paths.root / "request.conf").write_text('url = "https://shop.example"\n-X DELETE\n')
    assert classify(command, workspace_paths).risk is Risk.DESTRUCTIVE


def test_a_deletion_is_seen_after_a_request_that_sends_a_large_file_many_times(workspace_paths):
    (workspace_paths.root / "large").write_text("a=b&" * 50_000)
    command = f"curl https://shop.example {'-d @large ' * 500}; rm -r src"
    assert classify(command, workspace_paths).risk is Risk.DESTRUCTIVE


@settings(derandomize=True, database=None, deadline=None)
@given(*[st.text('{}[]()"\\:/?&=%#<> \n\0amutation') for _ in range(2)])
def test_no_address_or_body_makes_the_judgement_raise(url, body):
    assert destruction(Request("POST", url, (), (body, graphql(f"mutation {body}")))) == ""
