"""Leave out the least promising columns of a table that is too wide for its budget."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rarefit.evaluation.sampling import separation
from rarefit.tables.dataset import Dataset
from rarefit.tables.encoder import Encoder
from rarefit.tables.encoder_fitting import fit_encoder
from rarefit.tables.schema import Floats, Integers, Schema

NUMBERS_A_SECOND, FEWEST_NUMBERS = 40, 300


@dataclass(frozen=True, eq=False)
class Narrowing:
    """It reads the labels, so it is applied inside each fold, like the encoder."""

    numbers: Integers  # the positions of the number columns
    most: int

    @classmethod
    def of(cls, schema: Schema, budget: float) -> Self:
        numbers = np.flatnonzero([column.kind == "number" for column in schema.columns])
        return cls(numbers, max(int(NUMBERS_A_SECOND * budget), FEWEST_NUMBERS))

    @property
    def notes(self) -> tuple[str, ...]:
        if len(self.numbers) <= self.most:
            return ()
        return (
            f"Of {len(self.numbers):,} number columns, the model uses the {self.most:,} that best "
            "separate the classes. A larger budget uses more.",
        )

    def fit_encoder(self, train: Dataset) -> tuple[Encoder, Floats]:
        if len(self.numbers) <= self.most:
            return fit_encoder(train)
        numbers = train.values[:, self.numbers]
        centred = np.nan_to_num(numbers - np.nanmean(numbers, axis=0), copy=False)
        # A rare class may differ in its spread alone.
        promise = np.maximum(separation(centred, train.y), separation(np.abs(centred), train.y))
        values = train.values.copy()
        # The encoder passes over a constant column.
        values[:, self.numbers[np.argsort(-promise, kind="stable")[self.most :]]] = 0
        return fit_encoder(replace(train, values=values))
