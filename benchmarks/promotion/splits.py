"""The train and test parts that every system in the comparison is given."""

from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

SMALL_TASKS = 42
SMALL_ROWS = 4_500
LARGE_ROWS = 20_000


def chosen_tasks(corpus: Path, suite: str) -> pd.DataFrame:
    manifest = pd.read_csv(corpus / "manifest.csv").query("task == 'binary'")
    if suite == "large":
        return manifest[manifest["rows"] > LARGE_ROWS]
    shuffled = manifest.query("minority_rows >= 25").sample(frac=1, random_state=2027)
    return shuffled.drop_duplicates("family").head(SMALL_TASKS)


def write_splits(corpus: Path, work: Path, suite: str) -> list[Path]:
    """Write a stratified 60/40 split of each task, with the rare class coded as 1."""
    folders = []
    for task in chosen_tasks(corpus, suite).itertuples():
        folder = work / suite / str(task.name)
        folders.append(folder)
        if (folder / "test.parquet").exists():
            continue
        table = pd.read_parquet(corpus / f"{task.name}.parquet")
        table["target"] = (table["target"] == table["target"].value_counts().idxmin()).astype(int)
        if suite == "small" and len(table) > SMALL_ROWS:
            table, _ = train_test_split(
                table, train_size=SMALL_ROWS, stratify=table["target"], random_state=0
            )
        train, test = train_test_split(
            table, test_size=0.4, stratify=table["target"], random_state=0
        )
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "family.txt").write_text(str(task.family))
        train.to_parquet(folder / "train.parquet", index=False)
        test.to_parquet(folder / "test.parquet", index=False)
    return folders
