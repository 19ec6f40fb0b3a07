"""The regret of each recommender on the shipped base, with whole families left out.

python -m benchmarks.regret
"""

import numpy as np

from benchmarks.measuring import print_table
from rarefit.knowledge.snapshot import shipped_snapshot
from rarefit.recommender.learned import rank_learned
from rarefit.recommender.paper import rank_as_paper
from rarefit.recommender.ranking import Ranking
from rarefit.recommender.regret import regrets_in_order


def constant(snapshot, measures, among, metric):
    """The same picks for every dataset: the best on average, then what complements it best."""
    regrets = snapshot.regrets(metric)[:, [snapshot.candidates.index(name) for name in among]]
    reached, order = np.full((len(regrets), 1), np.inf), []
    for _ in range(3):
        best = np.minimum(regrets, reached).mean(axis=0).argmin()
        order.append(among[best])
        reached = np.minimum(reached, regrets[:, [best]])
    return Ranking(order, {}, np.empty(0), {})


def main():
    snapshot = shipped_snapshot()
    methods = {"learned": rank_learned, "the paper's": rank_as_paper, "best constant": constant}
    for metric in ("composite", "average_precision"):
        means = {}
        for name, method in methods.items():
            ranked = regrets_in_order(snapshot, method, metric=metric).values()
            means[name] = np.mean([(order[0], min(order[:3])) for order in ranked], axis=0)
        print_table(
            [
                {
                    f"Method ({metric})": name,
                    "Top 1": top[0],
                    "Learned / this": means["learned"][0] / top[0],
                    "Best of top 3": top[1],
                    "Learned / this, top 3": means["learned"][1] / top[1],
                }
                for name, top in means.items()
            ]
        )


if __name__ == "__main__":
    main()
