from sqlalchemy import select

from rarefit.storage.keys import hash_secret
from rarefit.storage.tables import audit, keys
from rarefit.usecases.keys import admin_key_from_file


def is_valid(system, secret):
    return bool(system.keys.valid([hash_secret(secret)]))


def test_a_key_works_until_it_is_revoked_and_is_stored_only_as_a_hash(any_system):
    made = any_system.keys.create("billing", "train")
    [key] = any_system.keys.valid([hash_secret(made["key"])]).values()
    assert [key.allows(scope) for scope in ("predict", "train", "admin")] == [True, True, False]
    any_system.keys.revoke(made["id"])
    assert not is_valid(any_system, made["key"])
    with any_system.database.read() as connection:
        stored = [connection.execute(select(table)).all() for table in (keys, audit)]
    assert made["key"] not in str([tuple(row) for rows in stored for row in rows])


def test_a_changed_setting_retires_its_key_and_a_revoked_one_stays_revoked(any_system):
    any_system.keys.adopt("admin_key", "first", "admin", "admin")
    any_system.keys.adopt("admin_key", "second", "admin", "admin")
    assert not is_valid(any_system, "first")
    assert is_valid(any_system, "second")
    any_system.keys.revoke(any_system.keys.page(1, 0)["items"][0]["id"])
    assert not any_system.keys.adopt("admin_key", "second", "admin", "admin")


def test_the_homes_own_key_is_private_and_lasts_until_it_is_revoked(system):
    first = admin_key_from_file(system)
    assert (system.home / "admin.key").stat().st_mode & 0o777 == 0o600
    assert admin_key_from_file(system) == first
    system.keys.revoke(system.keys.page(1, 0)["items"][0]["id"])
    assert is_valid(system, admin_key_from_file(system))
    assert not is_valid(system, first)
