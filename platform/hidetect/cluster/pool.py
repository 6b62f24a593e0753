"""How many workers a sharded job gets, and what each asks of Ray."""

import math
from dataclasses import dataclass, replace

import ray

from hidetect.cluster.launch import capacity, ceiling, require
from hidetect.detection.saved import STAGES, SavedDetector
from hidetect.errors import HidetectError

# Workers that held every CPU would starve the read tasks for ever, so each leaves a sliver of its cores.
READER_CPUS = 0.05
_WORKER_MEMORY = 2**30
_GPU_WORKER_THREADS = 4
# Weights saved in 16 bits double as they load.
_MEMORY_PER_WEIGHT_BYTE = 2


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


def wants_gpu(saved: SavedDetector, device: str) -> bool:
    return device != "cpu" and any(map(saved.is_neural, STAGES)) and (device == "cuda" or ceiling("GPU") > 0)


def workers_that_fit(weight_bytes: int) -> int | None:
    """On CPUs every worker holds every model. None where memory allows one for each core."""
    cluster = capacity()
    fitting = cluster.memory // (_MEMORY_PER_WEIGHT_BYTE * weight_bytes + _WORKER_MEMORY)
    return max(fitting, 1) if weight_bytes and fitting < cluster.cpus else None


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


def size_two_pools(
    screeners: int | None, workers: int | None, gpus_per_worker: float, most_useful: int, title: str
) -> tuple[Pool | None, Pool]:
    """A pool on CPUs in front of the workers: by default, of the cores that workers on GPUs leave idle."""
    if not gpus_per_worker:
        if screeners is None:
            return None, size_pool(workers, 0, most_useful, title)
        workers = workers or max(1, capacity().cpus - screeners)
        each = size_pool(screeners + workers, 0, screeners + workers, title)
        front, back = (replace(each, workers=count, max_workers=count) for count in (screeners, workers))
        return front, back
    back, cluster = size_pool(workers, gpus_per_worker, most_useful, title), capacity()
    idle = cluster.cpus - back.workers * back.threads
    if screeners is not None:
        require(cpus=screeners + back.workers * back.threads, what=title)
    count = screeners or min(idle, cluster.memory // _WORKER_MEMORY - back.workers, most_useful)
    if count < 1:
        return None, back
    most = screeners or count * back.max_workers // back.workers
    # The front pool starts first, on any node. A GPU worker that then asked for cores might never find them.
    return Pool(count, most, threads=1, cpus=1 - READER_CPUS), replace(back, cpus=0)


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
