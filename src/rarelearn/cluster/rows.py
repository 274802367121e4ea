"""The gradient loop's rows, spread over workers."""

from typing import Any

from rarelearn.boosting.rows import Draw, Sample
from rarelearn.cluster.partitions import BinnedPartition
from rarelearn.trees.ensemble import Trees


class ClusterRows:
    def __init__(self, client: Any, partitions: list[Any]) -> None:
        """`partitions` are futures of BinnedPartition, which Dask rebuilds if a worker is lost."""
        self._client, self._partitions = client, partitions
        self._history: list[Trees] = []

    def refresh(self, new_trees: Trees, draw: Draw) -> Sample:
        n_before = sum(len(trees.leaves) for trees in self._history)
        self._history.append(new_trees)
        results = self._ask(self._partitions, new_trees, n_before, draw)
        behind = [at for at, result in enumerate(results) if result is None]
        if behind:
            again = self._ask(
                [self._partitions[at] for at in behind], Trees.join(self._history), 0, draw
            )
            for at, result in zip(behind, again, strict=True):
                results[at] = result
        return Sample.join([sample for samples in results for sample in samples])

    def _ask(self, partitions: list[Any], trees: Trees, first: int, draw: Draw) -> list[Any]:
        futures = self._client.map(_Refresh(trees, first, draw), partitions, pure=False)
        return self._client.gather(futures)


class _Refresh:
    """Its arguments ride inside it, where Dask does not search them for keys of its own."""

    def __init__(self, trees: Trees, first: int, draw: Draw) -> None:
        self.trees, self.first, self.draw = trees, first, draw

    def __call__(self, partition: BinnedPartition) -> list[Sample] | None:
        return partition.refresh(self.trees, self.first, self.draw)
