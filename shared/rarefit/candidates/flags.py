"""Find the categories in an encoded matrix, where each is a run of 0/1 columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarefit.tables.schema import Floats


def flag_columns(matrix: Floats) -> list[int]:
    return np.flatnonzero(((matrix == 0) | (matrix == 1)).all(axis=0)).tolist()


def number_columns(matrix: Floats) -> list[int]:
    return sorted(set(range(matrix.shape[1])) - set(flag_columns(matrix)))


@dataclass(frozen=True)
class Categories:
    """Runs of flags of which a row has at most one set. A row with none is one more level."""

    numbers: list[int]
    runs: list[list[int]]

    @classmethod
    def of(cls, matrix: Floats) -> Self:
        runs: list[list[int]] = []
        taken = np.ones(len(matrix))
        for column in flag_columns(matrix):
            if not runs or taken @ matrix[:, column]:
                runs.append([])
                taken = np.zeros(len(matrix))
            runs[-1].append(column)
            taken += matrix[:, column]
        return cls(number_columns(matrix), runs)

    def collapse(self, matrix: Floats) -> Floats:
        """The numbers, then one code for each category: its likeliest level."""
        codes = [
            np.column_stack([matrix[:, run], 1 - matrix[:, run].sum(axis=1)]).argmax(axis=1)
            for run in self.runs
        ]
        return np.column_stack([matrix[:, self.numbers], *codes])

    def expand(self, collapsed: Floats) -> Floats:
        matrix = np.empty((len(collapsed), len(self.numbers) + sum(map(len, self.runs))))
        matrix[:, self.numbers] = collapsed[:, : len(self.numbers)]
        for run, codes in zip(self.runs, collapsed.T[len(self.numbers) :], strict=True):
            matrix[:, run] = codes[:, None] == np.arange(len(run))
        return matrix
