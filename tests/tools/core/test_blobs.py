"""The store of contents: what is durable, and when a large content is freed."""

import os

import pytest

from tools.core.blobs import LARGE, Blobs
from tools.core.syncing import BATCH

BIG = b"x" * (LARGE + 1)


@pytest.fixture
def blobs(tmp_path):
    return Blobs(tmp_path / "blobs")


def test_each_blob_is_synced_before_it_gets_its_name(blobs, tmp_path, synced_before_renaming):
    contents = [f"{number % 100}".encode() for number in range(2 * BATCH + 5)] + [b"", BIG]
    paths = [tmp_path / str(number) for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    hashes = blobs.put_files(paths)
    assert [blobs.read(sha) for sha in hashes] == contents
    assert synced_before_renaming == [True] * len(set(contents))


def test_a_batch_that_fails_leaves_no_drafts(blobs, tmp_path):
    (tmp_path / "a").write_text("a")
    with pytest.raises(FileNotFoundError):
        blobs.put_files([tmp_path / "a", tmp_path / "missing"])
    assert os.listdir(blobs.folder) == []


def test_a_large_content_goes_with_the_last_run_that_proposed_it(blobs):
    sha = blobs.put(BIG, "one")
    blobs.put(BIG, "other")
    blobs.release("one", keeping=())
    assert blobs.path(sha).exists()
    blobs.release("other", keeping=())
    assert not blobs.path(sha).exists()
    assert blobs.claims.claimants() == set()


@pytest.mark.parametrize("claimants", [("", "run"), ("run", "")])
def test_a_content_that_was_also_stored_for_another_purpose_stays(blobs, claimants):
    [sha] = {blobs.put(BIG, claimant) for claimant in claimants}
    blobs.release("run", keeping=())
    assert blobs.path(sha).exists()


def test_a_content_that_one_run_applied_outlives_the_claims_of_others(blobs):
    sha = blobs.put(BIG, "applied")
    blobs.put(BIG, "rejected")
    blobs.release("applied", keeping={sha})
    blobs.release("rejected", keeping=())
    assert blobs.path(sha).exists()
