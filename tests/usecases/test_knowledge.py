from dataclasses import replace

import pytest

from rarefit.errors import Conflict, InvalidInput
from rarefit.knowledge import learning
from rarefit.knowledge.snapshot import shipped_snapshot
from rarefit.recommender import regret
from rarefit.storage.system import System
from rarefit.usecases.knowledge import comparable_snapshot
from rarefit_services.cli.local import Local
from tests.snapshots_made import small_snapshot
from tests.tables_made import payments


@pytest.fixture
def local(any_system, monkeypatch):
    """On a small snapshot, and with learning that copies a known entry's scores."""

    def learn(dataset, _candidate_ids, *, name, family, origin, **_):
        naming = {"name": name, "family": family or name, "digest": dataset.digest}
        return small_snapshot().entries[0].model_copy(update=naming | {"origin": origin})

    monkeypatch.setattr(learning, "learn", learn)
    with Local(any_system.settings, one_command=True) as opened:
        opened.import_snapshot(small_snapshot().to_bytes())
        yield opened


@pytest.fixture
def add(local, tmp_path):
    def add(seed, **fields):
        payments(seed=seed).to_csv(tmp_path / "train.csv", index=False)
        dataset = local.add_dataset(tmp_path / "train.csv", "fraud")
        return local.wait(local.learn(dataset["id"], **fields))

    return add


def test_two_files_of_one_name_are_both_kept_unless_a_name_is_given(add):
    known = len(small_snapshot().entries)
    assert add(1)["learned"] == ["train"]
    assert add(2)["datasets"] == known + 2
    assert add(3, name="train")["datasets"] == known + 2


def test_another_process_sees_a_new_snapshot_and_its_rollback(local, add):
    with System(local.settings) as recommender:
        before = recommender.snapshots.current().id
        assert add(1)["snapshot"] == recommender.snapshots.current().id != before
        local.roll_back_knowledge()
        assert recommender.snapshots.current().id == before
        assert not local.wait(local.rebuild())["published"]  # what was undone stays out
        local.roll_back_knowledge()
        assert recommender.snapshots.current().id == shipped_snapshot().id
    with pytest.raises(Conflict, match="nothing to undo"):
        local.roll_back_knowledge()


def test_a_rebuild_that_raises_the_regret_is_published_only_by_force(local, add, monkeypatch):
    judged = []

    def growing(snapshot, names):
        judged.append(names)
        return len(snapshot.entries) / 100

    monkeypatch.setattr(regret, "left_out_regret", growing)
    assert not add(1, later=True)["published"]
    refused = local.wait(local.rebuild())
    assert (refused["published"], local.get_knowledge()["waiting"]) == (False, ["train"])
    assert judged == [sorted(entry.name for entry in small_snapshot().entries)] * 2
    assert local.wait(local.rebuild(force=True))["learned"] == ["train"]
    assert local.get_knowledge()["waiting"] == []


def test_a_rebuild_from_the_shipped_snapshot_keeps_the_users_datasets(local, add, monkeypatch):
    monkeypatch.setattr(regret, "left_out_regret", lambda *_: 0.01)
    add(1)
    local.delete_dataset(local.list_datasets()["items"][0]["id"])
    assert local.wait(local.rebuild(from_shipped=True))["published"]
    names = [entry.name for entry in local.snapshots.current().entries]
    assert names == [*(entry.name for entry in shipped_snapshot().entries), "train"]


def test_a_file_that_is_no_usable_snapshot_changes_nothing(local):
    before = local.export_snapshot()
    with pytest.raises(InvalidInput, match="kb export"):
        local.import_snapshot(before[:-20])
    with pytest.raises(InvalidInput, match="version 99 of the meta-features"):
        local.import_snapshot(replace(small_snapshot(), meta_features_version=99).to_bytes())
    assert local.export_snapshot() == before


def test_a_snapshot_from_before_an_upgrade_is_not_used_until_it_is_rebuilt(
    local, add, payments_csv
):
    add(1)
    local.snapshots.publish(replace(local.snapshots.current(), meta_features_version=0), "old")
    with pytest.raises(Conflict, match="--from-shipped"):
        local.recommend(local.add_dataset(payments_csv, "fraud")["id"])
    assert local.wait(local.rebuild(from_shipped=True))["published"]
    assert comparable_snapshot(local).entries[-1].name == "train"


def test_a_damaged_snapshot_can_be_rolled_back(local):
    [blob] = local.blobs.stored()
    (local.home / "blobs" / blob).write_bytes(b"damaged")
    with Local(local.settings) as later:
        assert later.roll_back_knowledge()["snapshot"] == shipped_snapshot().id
