import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import runs.models.base
import runs.models.workspace


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Approval",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("seq", models.PositiveIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("plan", "Plan"),
                            ("call", "Call"),
                            ("question", "Question"),
                            ("stuck", "Stuck"),
                            ("budget", "Budget"),
                            ("in_doubt", "In Doubt"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("decided", "Decided"),
                            ("stale", "Stale"),
                            ("expired", "Expired"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                ("choices", models.JSONField()),
                (
                    "risk",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("safe", "safe"),
                            ("write", "write"),
                            ("external", "external"),
                            ("destructive", "destructive"),
                            ("secret", "secret"),
                        ],
                        max_length=12,
                    ),
                ),
                ("reasons", models.JSONField(default=list)),
                ("tool", models.CharField(blank=True, max_length=200)),
                ("args", models.JSONField(default=dict)),
                ("change_set", models.CharField(blank=True, max_length=64)),
                ("preview", models.CharField(blank=True, max_length=64)),
                ("detail", models.JSONField(default=dict, help_text="What only its kind has.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(null=True)),
                ("closed_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Call",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                (
                    "position",
                    models.PositiveIntegerField(
                        help_text="The number of the proposal that it serves. An edit, a check and a retry after doubt share their origin's, and go before it."
                    ),
                ),
                ("seq", models.PositiveIntegerField(default=0, help_text="Of its first event.")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("tool", "Tool"),
                            ("check", "Check"),
                            ("evidence", "Evidence"),
                            ("control", "Control"),
                        ],
                        default="tool",
                        max_length=10,
                    ),
                ),
                (
                    "ref",
                    models.CharField(
                        blank=True, help_text="The planner's own id for it.", max_length=200
                    ),
                ),
                ("tool", models.CharField(max_length=200)),
                ("args", models.JSONField(default=dict)),
                (
                    "flaw",
                    models.TextField(
                        blank=True, help_text="Why the planner's words were no usable call."
                    ),
                ),
                (
                    "is_retry",
                    models.BooleanField(
                        default=False, help_text="Until the budget is charged for it."
                    ),
                ),
                ("not_before", models.DateTimeField(null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("proposed", "Proposed"),
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("denied", "Denied"),
                            ("rejected", "Rejected"),
                            ("superseded", "Superseded"),
                            ("in_doubt", "In Doubt"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="proposed",
                        max_length=12,
                    ),
                ),
                (
                    "note",
                    models.TextField(
                        blank=True, help_text="What a person did with it, for the planner."
                    ),
                ),
                (
                    "risk",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("safe", "safe"),
                            ("write", "write"),
                            ("external", "external"),
                            ("destructive", "destructive"),
                            ("secret", "secret"),
                        ],
                        max_length=12,
                    ),
                ),
                ("reasons", models.JSONField(default=list)),
                (
                    "fingerprint",
                    models.CharField(blank=True, help_text="Equal for a repeat.", max_length=32),
                ),
                ("key", models.TextField(blank=True, help_text="A capability's idempotency key.")),
                ("subject", models.JSONField(help_text="The call as rules see it.", null=True)),
                (
                    "facts",
                    models.JSONField(
                        help_text="All that the verdict was a function of.", null=True
                    ),
                ),
                ("verdict", models.CharField(blank=True, max_length=10)),
                (
                    "decided_by",
                    models.CharField(
                        blank=True, help_text="A rule, the level, ...", max_length=100
                    ),
                ),
                ("why", models.TextField(blank=True, help_text="The verdict's reason.")),
                (
                    "spared",
                    models.CharField(
                        blank=True,
                        choices=[("rehearsal", "Rehearsal"), ("rule", "Rule")],
                        max_length=10,
                    ),
                ),
                (
                    "ask_again",
                    models.TextField(blank=True, help_text="Why a person has to look once more."),
                ),
                (
                    "effect",
                    models.CharField(blank=True, help_text="Set with its intent.", max_length=15),
                ),
                ("change_set", models.CharField(blank=True, max_length=64)),
                ("preview", models.CharField(blank=True, max_length=64)),
                ("applied_at", models.DateTimeField(null=True)),
                (
                    "tally",
                    models.JSONField(
                        help_text="Its applied changes, unless they are all caches.", null=True
                    ),
                ),
                (
                    "mark",
                    models.CharField(
                        blank=True, help_text="Equal for the same result.", max_length=16
                    ),
                ),
                (
                    "proves",
                    models.CharField(
                        blank=True,
                        help_text="For evidence: its command, and the state it met.",
                        max_length=32,
                    ),
                ),
                (
                    "checked_at",
                    models.DateTimeField(help_text="When it met that state.", null=True),
                ),
                (
                    "grounds",
                    models.JSONField(help_text="Of a promotion; set with its intent.", null=True),
                ),
                ("undone_at", models.DateTimeField(null=True)),
                ("seconds", models.FloatField(default=0, help_text="Of work, not of waiting.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "consent",
                    models.ForeignKey(
                        db_index=False,
                        help_text="The card on which it was approved, or made by an edit.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="runs.approval",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Conversation",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("title", models.CharField(blank=True, max_length=200)),
                (
                    "autonomy",
                    models.CharField(
                        choices=[("advisory", "Advisory"), ("semi", "Semi"), ("full", "Full")],
                        default="semi",
                        max_length=10,
                    ),
                ),
                (
                    "threshold",
                    models.CharField(
                        choices=[("write", "Write"), ("external", "External")],
                        default="write",
                        max_length=10,
                    ),
                ),
                (
                    "stuck_turns",
                    models.PositiveIntegerField(help_text="Empty: the workspace's.", null=True),
                ),
                (
                    "agent",
                    models.CharField(
                        blank=True, help_text="The one that its next run gets.", max_length=60
                    ),
                ),
                (
                    "thread",
                    models.CharField(
                        blank=True, db_index=True, help_text="At the gate.", max_length=64
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Lease",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("cluster", models.CharField(max_length=100)),
                ("pid", models.PositiveIntegerField()),
                ("expires_at", models.DateTimeField()),
                (
                    "draining",
                    models.BooleanField(default=False, help_text="It takes no more runs."),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Ledger",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seq", models.PositiveIntegerField(default=0)),
                ("head", models.CharField(blank=True, max_length=32)),
            ],
        ),
        migrations.CreateModel(
            name="McpServer",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=24, unique=True)),
                ("sealed", models.TextField()),
            ],
            options={
                "verbose_name": "MCP server",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="SavedModel",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(help_text="provider:name", max_length=200, unique=True)),
                (
                    "role",
                    models.CharField(
                        blank=True,
                        choices=[("planner", "Planner"), ("critic", "Critic")],
                        max_length=10,
                    ),
                ),
                ("base_url", models.CharField(blank=True, max_length=2000)),
                ("sealed_key", models.TextField(blank=True)),
                ("context", models.PositiveIntegerField(help_text="Tokens.", null=True)),
                (
                    "input_price",
                    models.FloatField(help_text="US dollars for a million tokens.", null=True),
                ),
                ("output_price", models.FloatField(null=True)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="SavedRunbook",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("text", models.TextField()),
            ],
            options={
                "verbose_name": "runbook",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Workspace",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("path", models.TextField()),
                (
                    "grants",
                    models.JSONField(
                        default=runs.models.workspace.default_grants,
                        help_text="The tools that runs may use.",
                    ),
                ),
                (
                    "tool_risks",
                    models.JSONField(
                        default=dict, help_text="The risk of each MCP tool that it has."
                    ),
                ),
                (
                    "hosts",
                    models.JSONField(default=list, help_text="Those that http_request may reach."),
                ),
                ("stuck_turns", models.PositiveIntegerField(default=5)),
                (
                    "budget",
                    models.JSONField(default=dict, help_text="Replaces defaults for its runs."),
                ),
                (
                    "mounts",
                    models.JSONField(default=list, help_text="Outside folders that runs may read."),
                ),
                ("variables", models.JSONField(default=dict, help_text="Set for every command.")),
                (
                    "secret_patterns",
                    models.JSONField(default=list, help_text="Further secret files."),
                ),
                (
                    "max_autonomy",
                    models.CharField(
                        choices=[("advisory", "Advisory"), ("semi", "Semi"), ("full", "Full")],
                        default="full",
                        max_length=10,
                    ),
                ),
                (
                    "max_threshold",
                    models.CharField(
                        choices=[("write", "Write"), ("external", "External")],
                        default="external",
                        max_length=10,
                    ),
                ),
                (
                    "max_budget",
                    models.JSONField(default=dict, help_text="What no run may be given more of."),
                ),
                (
                    "card_seconds",
                    models.PositiveIntegerField(help_text="Until a card expires.", null=True),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "revision",
                    models.CharField(
                        default=runs.models.base.new_id,
                        help_text="New with every change.",
                        max_length=20,
                    ),
                ),
                (
                    "removed_at",
                    models.DateTimeField(
                        help_text="From then on only the audit shows it.", null=True
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="approval",
            name="call",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="approvals",
                to="runs.call",
            ),
        ),
        migrations.CreateModel(
            name="Claim",
            fields=[
                (
                    "key",
                    models.CharField(
                        help_text="With workspace and tool.",
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "call",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="runs.call",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("seq", models.PositiveIntegerField(help_text="Of its event.")),
                (
                    "actor",
                    models.CharField(
                        help_text="The name, which outlives the account.", max_length=200
                    ),
                ),
                (
                    "choice",
                    models.CharField(
                        choices=[
                            ("approve", "Approve"),
                            ("approve_for_run", "Approve For Run"),
                            ("step_by_step", "Step By Step"),
                            ("edit", "Edit"),
                            ("revise", "Revise"),
                            ("reject", "Reject"),
                            ("answer", "Answer"),
                            ("extend", "Extend"),
                            ("happened", "Happened"),
                            ("retry", "Retry"),
                            ("stop", "Stop"),
                        ],
                        max_length=20,
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                ("comment", models.TextField(blank=True)),
                ("args", models.JSONField(null=True)),
                ("budget", models.JSONField(null=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "approval",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="decisions",
                        to="runs.approval",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["at"],
            },
        ),
        migrations.CreateModel(
            name="McpTool",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                (
                    "offer",
                    models.TextField(
                        help_text="Its own name, its description and its schema, as JSON."
                    ),
                ),
                (
                    "server",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tools",
                        to="runs.mcpserver",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Observation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("ok", models.BooleanField()),
                ("output", models.TextField(blank=True)),
                (
                    "remark",
                    models.TextField(
                        blank=True, help_text="What Helix has to say about the output."
                    ),
                ),
                ("exit_code", models.IntegerField(null=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "call",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="observations",
                        to="runs.call",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Receiver",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "channel",
                    models.CharField(
                        choices=[("email", "Email"), ("slack", "Slack"), ("webhook", "Webhook")],
                        max_length=10,
                    ),
                ),
                (
                    "label",
                    models.CharField(
                        help_text="The address; of a URL, only the host.", max_length=300
                    ),
                ),
                ("sealed_address", models.TextField()),
                ("sealed_secret", models.TextField(blank=True)),
                ("topics", models.JSONField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        help_text="For e-mail: whose it is. It ends with their membership.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="receivers",
                        to="runs.workspace",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("title", models.CharField(max_length=200)),
                ("planner", models.CharField(max_length=100)),
                ("goal", models.TextField(blank=True)),
                ("runbook", models.TextField(blank=True)),
                ("inputs", models.JSONField(default=dict)),
                ("started_by", models.CharField(max_length=200)),
                (
                    "idempotency_key",
                    models.CharField(blank=True, help_text="Hashed, per user.", max_length=64),
                ),
                ("request_hash", models.CharField(blank=True, max_length=64)),
                (
                    "trigger",
                    models.CharField(
                        blank=True, help_text="The one that started it.", max_length=100
                    ),
                ),
                (
                    "trigger_depth",
                    models.PositiveIntegerField(default=0, help_text="Runs that led to that."),
                ),
                (
                    "cooldown",
                    models.CharField(
                        blank=True, help_text="Equal for those that share one.", max_length=32
                    ),
                ),
                (
                    "mode",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("observe_only", "Observe Only"),
                            ("suggest", "Suggest"),
                            ("approval_required", "Approval Required"),
                            ("governed_auto", "Governed Auto"),
                        ],
                        help_text="Of a service.",
                        max_length=20,
                    ),
                ),
                ("depth", models.PositiveIntegerField(default=0)),
                (
                    "tool_limit",
                    models.JSONField(help_text="For a child: its parent's tools.", null=True),
                ),
                (
                    "agent",
                    models.CharField(
                        blank=True, help_text="The one that is at work.", max_length=60
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("waiting", "Waiting"),
                            ("sleeping", "Sleeping"),
                            ("paused", "Paused"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                (
                    "request",
                    models.CharField(
                        blank=True,
                        choices=[("pause", "Pause"), ("cancel", "Cancel")],
                        max_length=10,
                    ),
                ),
                ("wake_at", models.DateTimeField(null=True)),
                ("budget", models.JSONField()),
                ("usage", models.JSONField()),
                ("recon", models.TextField(blank=True, help_text="The workspace as it was found.")),
                (
                    "connections",
                    models.JSONField(default=list, help_text="Whose first use was approved."),
                ),
                ("step_by_step", models.BooleanField(default=False)),
                (
                    "just_rejected",
                    models.CharField(blank=True, help_text="The id of a call.", max_length=20),
                ),
                (
                    "outages",
                    models.PositiveIntegerField(default=0, help_text="Failed requests in a row."),
                ),
                (
                    "request_limit",
                    models.PositiveIntegerField(
                        help_text="Bytes; learnt from a refusal.", null=True
                    ),
                ),
                (
                    "objections",
                    models.PositiveIntegerField(default=0, help_text="The critic's, in a row."),
                ),
                (
                    "watch",
                    models.JSONField(
                        default=dict, help_text="How it has fared since its last progress."
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        default="0000000000000000",
                        help_text="Of what it has changed.",
                        max_length=16,
                    ),
                ),
                ("warnings", models.JSONField(default=list)),
                ("result", models.JSONField(null=True)),
                ("seq", models.PositiveIntegerField(default=0, help_text="Of its last event.")),
                (
                    "head",
                    models.CharField(
                        blank=True, help_text="Where its audit chain ends.", max_length=32
                    ),
                ),
                (
                    "last_call",
                    models.PositiveIntegerField(
                        default=0, help_text="The number of its last call."
                    ),
                ),
                (
                    "driver",
                    models.CharField(
                        blank=True, help_text="Who holds it while it runs.", max_length=20
                    ),
                ),
                (
                    "crashes",
                    models.PositiveIntegerField(
                        default=0, help_text="Of its workers, at this step."
                    ),
                ),
                (
                    "epoch",
                    models.PositiveIntegerField(
                        default=0, help_text="Raised when it changes hands."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "pruned_at",
                    models.DateTimeField(
                        help_text="Its outputs and files were removed.", null=True
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="runs.conversation",
                    ),
                ),
                (
                    "delegated_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="runs.call",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="children",
                        to="runs.run",
                    ),
                ),
                (
                    "root",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="runs.run",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="runs.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("seq", models.PositiveIntegerField()),
                ("author", models.CharField(max_length=200)),
                ("text", models.TextField()),
                (
                    "heard",
                    models.BooleanField(default=False, help_text="Whether a turn has had it."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="messages",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="call",
            name="run",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="calls",
                to="runs.run",
            ),
        ),
        migrations.AddField(
            model_name="approval",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="approvals", to="runs.run"
            ),
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("key", models.CharField(help_text="Its id in the plan.", max_length=100)),
                ("position", models.PositiveIntegerField(help_text="Tasks run in this order.")),
                ("title", models.CharField(max_length=300)),
                ("done_when", models.TextField(blank=True)),
                ("needs", models.JSONField(default=list)),
                ("check_command", models.TextField(blank=True)),
                (
                    "risk",
                    models.CharField(
                        choices=[
                            ("safe", "safe"),
                            ("write", "write"),
                            ("external", "external"),
                            ("destructive", "destructive"),
                            ("secret", "secret"),
                        ],
                        default="safe",
                        max_length=12,
                    ),
                ),
                (
                    "known_calls",
                    models.JSONField(default=list, help_text="Their fingerprints; a check's last."),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("in_progress", "In Progress"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("skipped", "Skipped"),
                        ],
                        default="pending",
                        max_length=12,
                    ),
                ),
                (
                    "agent",
                    models.CharField(blank=True, help_text="For a runbook's step.", max_length=60),
                ),
                ("summary", models.TextField(blank=True)),
                (
                    "accepted",
                    models.BooleanField(
                        default=False, help_text="False until its plan is decided."
                    ),
                ),
                (
                    "covered_risk",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("safe", "safe"),
                            ("write", "write"),
                            ("external", "external"),
                            ("destructive", "destructive"),
                            ("secret", "secret"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "covered_calls",
                    models.JSONField(
                        default=list, help_text="Approved with the plan; not yet used."
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.AddField(
            model_name="call",
            name="task",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="calls",
                to="runs.task",
            ),
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("hash", models.CharField(max_length=64, unique=True)),
                ("hint", models.CharField(help_text="How it begins.", max_length=12)),
                ("label", models.CharField(blank=True, max_length=100)),
                (
                    "scope",
                    models.CharField(
                        choices=[("full", "Full"), ("start", "Start"), ("read", "Read")],
                        default="full",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(null=True)),
                (
                    "maker",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="runs.token",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("seq", models.PositiveIntegerField()),
                ("agent", models.CharField(blank=True, max_length=60)),
                (
                    "after_call",
                    models.PositiveIntegerField(
                        help_text="Its calls have higher numbers than this."
                    ),
                ),
                (
                    "compaction",
                    models.JSONField(
                        help_text="Set if older turns gave way to a digest.", null=True
                    ),
                ),
                (
                    "prompt",
                    models.TextField(
                        blank=True, help_text="What it was told beside its calls' results."
                    ),
                ),
                ("text", models.TextField(blank=True)),
                ("reasoning", models.TextField(blank=True)),
                (
                    "transcript",
                    models.TextField(
                        blank=True, help_text="The reply as its provider needs it back."
                    ),
                ),
                (
                    "memo",
                    models.JSONField(help_text="What its planner needs again later.", null=True),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="turns",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="call",
            name="turn",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="calls",
                to="runs.turn",
            ),
        ),
        migrations.CreateModel(
            name="Trigger",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                ("service", models.CharField(blank=True, max_length=64)),
                (
                    "mode",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("observe_only", "Observe Only"),
                            ("suggest", "Suggest"),
                            ("approval_required", "Approval Required"),
                            ("governed_auto", "Governed Auto"),
                        ],
                        help_text="Empty: its own.",
                        max_length=20,
                    ),
                ),
                ("goal", models.TextField(blank=True)),
                (
                    "autonomy",
                    models.CharField(
                        choices=[("advisory", "Advisory"), ("semi", "Semi"), ("full", "Full")],
                        default="semi",
                        max_length=10,
                    ),
                ),
                ("cooldown_seconds", models.PositiveIntegerField(default=0)),
                (
                    "cooldown_by",
                    models.CharField(blank=True, help_text="A key of the payload.", max_length=100),
                ),
                ("cron", models.CharField(blank=True, max_length=200)),
                ("time_zone", models.CharField(default="UTC", max_length=64)),
                ("next_at", models.DateTimeField(db_index=True, null=True)),
                ("refusals", models.PositiveIntegerField(default=0)),
                ("last_refusal", models.TextField(blank=True)),
                (
                    "runbook",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="triggers",
                        to="runs.savedrunbook",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="triggers",
                        to="runs.workspace",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Secret",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("sealed", models.TextField()),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="secrets",
                        to="runs.workspace",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="savedrunbook",
            name="workspace",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="runbooks",
                to="runs.workspace",
            ),
        ),
        migrations.CreateModel(
            name="SavedConnection",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=60)),
                ("sealed", models.TextField()),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="connections",
                        to="runs.workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "connection",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Rule",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "ruling",
                    models.CharField(
                        choices=[("allow", "Allow"), ("ask", "Ask"), ("deny", "Deny")],
                        max_length=10,
                    ),
                ),
                ("tool", models.CharField(max_length=200)),
                (
                    "prefix",
                    models.JSONField(
                        default=list, help_text="The first words of a part of a command."
                    ),
                ),
                ("exact", models.BooleanField(default=False, help_text="No word may follow them.")),
                (
                    "path",
                    models.CharField(
                        blank=True, help_text="A glob, as in .gitignore.", max_length=500
                    ),
                ),
                (
                    "host",
                    models.CharField(blank=True, help_text="A name, or *.name.", max_length=260),
                ),
                (
                    "risk",
                    models.CharField(
                        choices=[
                            ("safe", "safe"),
                            ("write", "write"),
                            ("external", "external"),
                            ("destructive", "destructive"),
                            ("secret", "secret"),
                        ],
                        default="write",
                        help_text="The highest that it allows, or the lowest at which it asks or denies.",
                        max_length=12,
                    ),
                ),
                (
                    "demands",
                    models.JSONField(
                        default=dict, help_text="What an ask rule requires of the card."
                    ),
                ),
                (
                    "promotion",
                    models.JSONField(
                        help_text="The terms of the calls that it matches.", null=True
                    ),
                ),
                (
                    "earned",
                    models.BooleanField(
                        default=False, help_text="It grew out of people's decisions."
                    ),
                ),
                (
                    "suspension",
                    models.TextField(blank=True, help_text="Why an earned rule no longer holds."),
                ),
                ("expires_at", models.DateTimeField(null=True)),
                ("created_by", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "run",
                    models.ForeignKey(
                        help_text="It ends with this run.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rules",
                        to="runs.run",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rules",
                        to="runs.workspace",
                    ),
                ),
            ],
            options={
                "ordering": ["created_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="Memory",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("fact", "Fact"),
                            ("episode", "Episode"),
                            ("procedure", "Procedure"),
                        ],
                        default="fact",
                        max_length=10,
                    ),
                ),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        help_text="Whose it is. Empty: the whole workspace's.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="runs.run",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memories",
                        to="runs.workspace",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "memories",
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("operator", "Operator"),
                            ("owner", "Owner"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="runs.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("hash", models.CharField(max_length=64, unique=True)),
                ("note", models.CharField(blank=True, help_text="Whom it is for.", max_length=200)),
                (
                    "role",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("viewer", "Viewer"),
                            ("operator", "Operator"),
                            ("owner", "Owner"),
                        ],
                        max_length=10,
                    ),
                ),
                ("expires_at", models.DateTimeField()),
                (
                    "inviter",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="runs.workspace",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="conversation",
            name="workspace",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="conversations",
                to="runs.workspace",
            ),
        ),
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=60)),
                (
                    "description",
                    models.CharField(
                        blank=True, help_text="Other agents see this.", max_length=300
                    ),
                ),
                ("instructions", models.TextField(blank=True)),
                (
                    "model",
                    models.CharField(blank=True, help_text="Empty: the planner's.", max_length=200),
                ),
                ("tools", models.JSONField(default=list)),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="agents",
                        to="runs.workspace",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Promotion",
            fields=[
                (
                    "call",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="promotion",
                        serialize=False,
                        to="runs.call",
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("failed", "Failed"),
                            ("pending", "Pending"),
                            ("unknown", "Unknown"),
                            ("held", "Held"),
                        ],
                        db_index=True,
                        max_length=10,
                    ),
                ),
                ("receipt", models.TextField(help_text="The signed document.")),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="promotions",
                        to="runs.run",
                    ),
                ),
                (
                    "watcher",
                    models.OneToOneField(
                        help_text="It checks the outcome.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="watched",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "ordering": ["call"],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("notice", models.JSONField()),
                ("attempts", models.PositiveIntegerField(default=0)),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="Empty: given up.", null=True
                    ),
                ),
                ("error", models.TextField(blank=True)),
                (
                    "receiver",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="runs.receiver",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
                "indexes": [models.Index(fields=["due_at"], name="runs_delive_due_at_139875_idx")],
            },
        ),
        migrations.CreateModel(
            name="PathMark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "mark",
                    models.CharField(
                        choices=[("created", "Created"), ("rejected", "Rejected")], max_length=10
                    ),
                ),
                ("path", models.TextField()),
                (
                    "content",
                    models.TextField(blank=True, help_text="The hash of what the run put there."),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="marks",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["run", "mark"], name="runs_pathma_run_id_61b07a_idx")
                ],
            },
        ),
        migrations.CreateModel(
            name="GateRequest",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=runs.models.base.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        help_text="Of the thread and the agent's id for the call.", max_length=64
                    ),
                ),
                (
                    "digest",
                    models.CharField(help_text="Of the tool and the arguments.", max_length=64),
                ),
                ("tool", models.CharField(max_length=200)),
                ("args", models.JSONField()),
                (
                    "position",
                    models.PositiveIntegerField(
                        help_text="Of its call, once there is one.", null=True
                    ),
                ),
                ("polled_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("withdrawn", models.BooleanField(default=False)),
                ("reported", models.BooleanField(default=False)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="gate_requests",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["run", "position"], name="runs_gatere_run_id_4590b7_idx")
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("key", "digest"), name="one_gate_request")
                ],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seq", models.PositiveIntegerField()),
                ("type", models.CharField(max_length=40)),
                ("at", models.DateTimeField()),
                ("actor", models.CharField(max_length=200)),
                ("text", models.TextField(db_column="data")),
                ("mac", models.CharField(max_length=32)),
                ("workspace", models.CharField(max_length=20, null=True)),
                ("tool", models.CharField(max_length=200, null=True)),
                ("risk", models.CharField(max_length=12, null=True)),
                ("choice", models.CharField(max_length=20, null=True, verbose_name="decision")),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["at"], name="events_by_time"),
                    models.Index(fields=["actor", "id"], name="events_by_actor"),
                    models.Index(
                        condition=models.Q(("workspace__isnull", False)),
                        fields=["workspace", "id"],
                        name="events_by_workspace",
                    ),
                    models.Index(
                        condition=models.Q(("tool__isnull", False)),
                        fields=["tool", "id"],
                        name="events_by_tool",
                    ),
                    models.Index(
                        condition=models.Q(("risk__isnull", False)),
                        fields=["risk", "id"],
                        name="events_by_risk",
                    ),
                    models.Index(
                        condition=models.Q(("choice__isnull", False)),
                        fields=["choice", "id"],
                        name="events_by_choice",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("run", "seq"), name="one_event_per_seq"),
                    models.UniqueConstraint(
                        condition=models.Q(("run", None)), fields=("seq",), name="one_entry_per_seq"
                    ),
                ],
            },
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(
                fields=["status", "created_at"], name="runs_approv_status_8cc092_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(
                fields=["status", "expires_at"], name="runs_approv_status_15dc69_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(fields=["closed_at"], name="runs_approv_closed__0aae91_idx"),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "pending")), fields=("run",), name="one_open_card"
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                fields=["run", "status", "position"], name="runs_task_run_id_fd63c1_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(fields=["run", "position"], name="runs_task_run_id_35c56c_idx"),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(fields=("run", "key"), name="one_task_per_key"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["run", "seq"], name="runs_turn_run_id_b14c68_idx"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                fields=["run", "position", "number"], name="runs_call_run_id_f2d11a_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["run", "mark"], name="runs_call_run_id_4780fa_idx"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["run", "seq"], name="runs_call_run_id_f3c1b7_idx"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("checked_at__isnull", False)),
                fields=["proves"],
                name="evidence",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("tally__isnull", False)),
                fields=["run", "applied_at"],
                name="changing_calls",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("finished_at", None)),
                fields=["run", "position"],
                name="open_calls",
            ),
        ),
        migrations.AddConstraint(
            model_name="secret",
            constraint=models.UniqueConstraint(fields=("workspace", "name"), name="one_secret"),
        ),
        migrations.AddConstraint(
            model_name="savedconnection",
            constraint=models.UniqueConstraint(fields=("workspace", "name"), name="one_connection"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["status", "wake_at"], name="runs_run_status_c68c21_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["status", "workspace", "crashes", "created_at"], name="runs_in_their_turn"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["created_at"], name="runs_run_created_4feab1_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["workspace", "created_at"], name="runs_run_workspa_c99f76_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["cooldown", "created_at"], name="runs_run_cooldow_00ffdf_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key", ""), _negated=True),
                fields=("idempotency_key",),
                name="one_run_per_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("workspace", "user"), name="one_role"),
        ),
        migrations.AddConstraint(
            model_name="agent",
            constraint=models.UniqueConstraint(fields=("workspace", "name"), name="one_agent"),
        ),
    ]
