"""Score what each system left in the splits' folders."""

import json

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from rarefit.evaluation.calibrating import fit_calibration
from rarefit.evaluation.metrics import measure
from rarefit.evaluation.thresholds import best_decision

METRICS = ("composite", "average_precision")


def both_classes(positive):
    positive = np.asarray(positive, dtype=np.float64)
    return np.column_stack([1 - positive, positive])


def outcome(folder, system):
    y_train, y = (
        pd.read_parquet(folder / f"{part}.parquet")["target"].to_numpy()
        for part in ("train", "test")
    )
    saved = np.load(folder / f"{system}.npz")
    probabilities = both_classes(saved["test"])
    found = {"seconds": float(saved["seconds"])}
    if "report" not in saved:
        held_out = both_classes(saved["held_out"])
        calibration = fit_calibration(held_out, y_train)
        probabilities = calibration(probabilities)
        return found | measure(
            y, probabilities, best_decision(calibration(held_out))(probabilities)
        )
    found |= measure(y, probabilities, saved["predicted"])
    report = json.loads(str(saved["report"]))
    low, high = report["intervals"]["composite"]
    return found | {
        "flattery": report["metrics"]["composite"] - found["composite"],
        "covered": low <= found["composite"] <= high,
        "overrun": found["seconds"] - float(saved["budget"]),
        "row_seconds": float(saved["row_seconds"]),
    }


def outcomes(folders, system):
    ran = [folder for folder in folders if (folder / f"{system}.npz").exists()]
    return pd.DataFrame({folder.name: outcome(folder, system) for folder in ran}).T.astype(float)


def compare(folders, ours, peer):
    theirs = outcomes(folders, peer)
    mine = outcomes(folders, ours).loc[theirs.index]
    row = {"Ours, peer": f"{ours}, {peer}", "Tasks": len(mine)}
    row["Seconds"] = f"{mine['seconds'].mean():.1f}, {theirs['seconds'].mean():.1f}"
    for metric in METRICS:
        lead = mine[metric] - theirs[metric]
        row[metric] = f"{mine[metric].mean():.4f}, {theirs[metric].mean():.4f}"
        row[f"Won-lost ({metric})"] = (
            f"{(lead > 0).sum()}-{(lead < 0).sum()}, p = {wilcoxon(lead).pvalue:.2g}"
        )
    return row


def honesty(folders, ours):
    mine = outcomes(folders, ours)
    return {
        "Budget": ours,
        "Reported minus test composite": mine["flattery"].mean(),
        "Intervals that cover": mine["covered"].mean(),
        "Longest overrun, s": mine["overrun"].max(),
        "One row, median ms": 1000 * mine["row_seconds"].median(),
    }
