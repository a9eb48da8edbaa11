import pytest

from graphkb.errors import InputError
from graphkb.records import Phase

from support import empty, store_run, write_video


def describe(kb, hook_until, age, created):
    store_run(kb, "v", {"hook": [(0, hook_until)]})
    kb.store.connection.write("MATCH (r:Run) SET r.created = $created", created=created)
    with kb.store.update() as update:
        update.set_metadata("v", {"age": age})
        update.set_phases("v", "labels", [Phase("preparation", 0, hook_until)])


def state(kb):
    (video,) = kb.videos()
    return kb.events("v")[0].end, video.metadata["age"], video.phases[0].end


def test_an_old_backup_replaces_nothing_newer_unless_asked(kb, tmp_path, caplog):
    describe(kb, 5, 40, "2026-01-01T00:00:00+00:00")
    kb.export("store", tmp_path / "old.gz")
    describe(kb, 9, 41, "2026-02-01T00:00:00+00:00")
    kb.export("store", tmp_path / "new.gz")
    kb.import_files("store", tmp_path / "old.gz")
    assert state(kb) == (9, 41, 9)
    assert "v's age; v's labels phases; v's labels run" in caplog.text
    kb.import_files("store", tmp_path / "old.gz", replace=True)
    assert state(kb) == (5, 40, 5)
    kb.import_files("store", tmp_path / "new.gz")
    assert state(kb) == (9, 40, 5)  # only runs have a date


def test_a_backup_holds_what_is_hidden_and_overruled(kb, tmp_path):
    store_run(kb, "v", {"hook": [(0, 20)]}, source="model")
    store_run(kb, "v", {}, range(10, 12), "expert")
    with kb.store.update() as update:
        update.set_out_of_body("v", [(0, 4)])
        for source, end in (("long", 20), ("short", 3)):
            update.set_phases("v", source, [Phase(source, 0, end)])
    before = [kb.segments("v", source) for source in (None, "model", "long")]
    kb.export("store", tmp_path / "backup.gz")
    empty(kb).import_files("store", tmp_path / "backup.gz")
    assert [kb.segments("v", source) for source in (None, "model", "long")] == before
    with kb.store.update() as update:
        update.set_out_of_body("v", [], replacing=True)
    assert [event[3:5] for event in kb.events("v")] == [(0, 10), (12, 20)]


def test_another_operation_under_the_same_id_is_not_mixed_in(kb, tmp_path):
    kb.import_files("media", write_video(tmp_path / "a.mp4", range(3)), "v")
    kb.export("store", tmp_path / "backup.gz")
    empty(kb).import_files("media", write_video(tmp_path / "b.mp4", range(4)), "v")
    with pytest.raises(InputError, match="from another file"):
        kb.import_files("store", tmp_path / "backup.gz")
