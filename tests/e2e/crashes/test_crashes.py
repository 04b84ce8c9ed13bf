"""The short form of the crash harness."""

import random

import pytest

from tests.e2e.crashes.draft_workload import DraftWorkload
from tests.e2e.crashes.harness import AGENT_POINTS, DRAFT_POINTS, POINTS, PROCESS_POINTS, harness
from tests.e2e.crashes.process_workload import AgentWorkload, ProcessWorkload

pytestmark = [pytest.mark.usefixtures("sandbox"), pytest.mark.timeout(400)]


def test_kills_at_each_point_and_at_random_lose_nothing_and_repeat_nothing(tmp_path):
    with harness(tmp_path) as hurt:
        for point in POINTS:
            hurt.at(point)
        chance = random.Random(1)
        for victim in ("busy worker", "idle worker", "web", "supervisor"):
            hurt.kill(victim, chance)
        for name in hurt.services:
            hurt.restart(name)
        hurt.freeze_before_an_effect()
        assert hurt.verdict() == []
        assert hurt.workload.cards["in_doubt"] >= 4


def test_drafts_are_made_merged_branched_and_discarded_once_and_leave_no_copy(tmp_path):
    with harness(tmp_path, kinds={DraftWorkload: 2}) as hurt:
        for point in DRAFT_POINTS:
            hurt.at(point)
        assert hurt.verdict() == []


def test_processes_and_hosted_agents_lose_no_change_and_are_never_doubled(tmp_path):
    with harness(tmp_path, kinds={ProcessWorkload: 1, AgentWorkload: 1}) as hurt:
        for point in (*AGENT_POINTS, *PROCESS_POINTS):
            hurt.at(point)
        assert hurt.verdict() == []


def test_without_fencing_the_harness_finds_a_repeated_effect(tmp_path):
    with harness(tmp_path, fenced=False) as hurt:
        hurt.freeze_before_an_effect()
        assert any("repeated an effect" in fault for fault in hurt.verdict())
