"""How many workers a sharded job gets, and what each asks of Ray."""

import math
from dataclasses import dataclass

import ray

from hidetect.cluster.launch import capacity, ceiling, require
from hidetect.errors import HidetectError

# Workers that held every CPU would starve the read tasks for ever, so each leaves a sliver of its cores.
READER_CPUS = 0.05
_WORKER_MEMORY = 2**30
_GPU_WORKER_THREADS = 4


@dataclass(frozen=True)
class Pool:
    workers: int
    max_workers: int  # more than `workers` only where the cluster can grow
    threads: int
    cpus: float  # a worker's request

    @property
    def readers(self) -> int:
        # Readers that ran far ahead of a growing pool would take the new nodes' CPUs from its workers.
        return max(1, self.workers // 2, min(self.max_workers // 16, 16))


def size_pool(workers: int | None, gpus_per_worker: float, most_useful: int, title: str) -> Pool:
    """By default a worker for each core, or for each GPU, as far as memory and the amount of work allow."""
    if workers is not None and workers < 1:
        raise HidetectError(f"The number of workers must be 1 or more, not {workers}.")
    require(cpus=1, gpus=gpus_per_worker * (workers or 1), what=title)
    cluster = capacity()
    if workers is None:
        resource, share, now = ("GPU", gpus_per_worker, cluster.gpus) if gpus_per_worker else ("CPU", 1, cluster.cpus)
        workers = max(1, min(int(now / share), cluster.cpus, cluster.memory // _WORKER_MEMORY, most_useful))
        growth = int((ceiling(resource) - now) / share)
        max_workers = min(workers + growth, most_useful)
    else:
        max_workers = workers = min(workers, most_useful)

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    cores = cores_for_each(workers, gpus_per_worker, nodes)
    threads = max(1, math.floor(min(cores, _GPU_WORKER_THREADS if gpus_per_worker else cores)))
    # Ray counts in steps of 0.0001 CPUs.
    cpus = math.floor(min(threads, cores) * (1 - READER_CPUS) * 1000) / 1000
    return Pool(workers, max_workers, threads, cpus)


def cores_for_each(workers: int, gpus_per_worker: float, nodes: list[dict[str, float]]) -> float:
    """The most cores that every worker can have, given that each must fit on one node."""
    # A node with c cores can hold n workers of c / n cores each, as far as its GPUs go.
    offers = sorted(
        node.get("CPU", 0) / count
        for node in nodes
        for count in range(
            1, 1 + min(workers, int(node.get("GPU", 0) / gpus_per_worker) if gpus_per_worker else workers)
        )
        if node.get("CPU")
    )
    # With too few offers, the autoscaler has yet to add nodes.
    return offers[-workers] if len(offers) >= workers else 1
