"""Take a table in, measure it, list it and delete it."""

from pathlib import Path

from rarefit.bodies import DatasetBody, Deleted, MetaFeaturesBody, Page
from rarefit.storage.system import System
from rarefit.tables.dataset import Dataset, Roles


def read_dataset(source: str | Path, roles: Roles, name: str | None = None) -> Dataset:
    from rarefit.tables.loading import load_dataset

    # A file's name need not be valid text, and is about to be stored and shown.
    printable = (name or Path(source).name).encode(errors="replace").decode()
    return load_dataset(source, roles, name=printable[:200])


def add_dataset(
    system: System, source: str | Path, roles: Roles, name: str | None = None
) -> DatasetBody:
    """Keep a file or an `openml:ID`, if it can be learned from."""
    dataset = read_dataset(source, roles, name)
    is_openml = isinstance(source, str) and source.startswith("openml:")
    return system.datasets.add(source if is_openml else Path(source), dataset).body


def measure_dataset(
    source: str | Path, roles: Roles, name: str | None = None, *, with_pymfe: bool = True
) -> MetaFeaturesBody:
    """The table's meta-features. Nothing is kept."""
    dataset = read_dataset(source, roles, name)

    from rarefit.metafeatures.extraction import VERSION, extract

    return MetaFeaturesBody(
        dataset=dataset.summary(),
        version=VERSION,
        meta_features=extract(dataset, with_pymfe=with_pymfe),
    )


def list_datasets(system: System, limit: int = 50, offset: int = 0) -> Page[DatasetBody]:
    return system.datasets.page(limit, offset)


def get_dataset(system: System, dataset_id: str) -> DatasetBody:
    return system.datasets.find(dataset_id).body


def delete_dataset(system: System, dataset_id: str) -> Deleted:
    system.datasets.delete(dataset_id)
    return Deleted(deleted=dataset_id)
