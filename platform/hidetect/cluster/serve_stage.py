"""A stage's replica, and the ingress's way of calling it."""

import asyncio
from functools import lru_cache

import ray
from ray import serve
from ray._common.tls_utils import add_port_to_grpc_server
from ray.exceptions import RayActorError
from ray.serve._private import replica
from ray.serve.exceptions import DeploymentUnavailableError
from ray.serve.handle import DeploymentHandle

from hidetect.detection.result import StageName
from hidetect.detection.saved import PinnedModel
from hidetect.errors import HidetectError
from hidetect.models.hardware import Runtime
from hidetect.models.stage import Scores, Stage
from hidetect.web.batching import Slice, StageError, score_together
from hidetect.web.engine import WARM_UP_TEXT
from hidetect.web.gate import is_loopback

_TRIES = 4


def keep_to_loopback() -> None:
    """After its constructor a replica opens a port on every interface, even if its node is on loopback."""
    if is_loopback(ray.util.get_node_ip_address()):
        replica.add_port_to_grpc_server = lambda server, _: add_port_to_grpc_server(server, "127.0.0.1:0")


class StageReplica:
    """Every call names its model.

    While an update rolls out, old and new ingresses call old and new stages alike, and one detector's
    thresholds mean nothing on another's scores. So a replica also loads the other version when asked for it.
    """

    def __init__(self, model: PinnedModel, name: StageName, batch_tokens: int) -> None:
        keep_to_loopback()
        self._name = name
        self._batch_tokens = batch_tokens
        assigned = ray.get_runtime_context().get_assigned_resources()
        self._runtime = Runtime(
            device="cuda" if assigned.get("GPU") else "cpu",
            threads=max(1, int(assigned["CPU"])) if assigned.get("CPU") else None,
        )
        self._stage = lru_cache(maxsize=2)(self._load)
        self._stage(model)
        self._score_batch.set_max_batch_size(batch_tokens)

    async def score(self, part: Slice, model: PinnedModel) -> Scores | StageError:
        # Serve refuses an item over the batch size, as an ingress with other settings might send.
        return await self._score_batch(Slice(part.windows, min(part.tokens, self._batch_tokens)), model)

    # No waiting for company: what arrives during one pass forms the next batch.
    @serve.batch(batch_wait_timeout_s=0, batch_size_fn=lambda parts: sum(part.tokens for part in parts))
    async def _score_batch(self, parts: list[Slice], models: list[PinnedModel]) -> list[Scores | StageError]:
        return await asyncio.to_thread(self._score_by_model, parts, models)

    def _score_by_model(self, parts: list[Slice], models: list[PinnedModel]) -> list[Scores | StageError]:
        answers: dict[int, Scores | StageError] = {}
        for model in set(models):
            indices = [index for index, wanted in enumerate(models) if wanted == model]
            try:
                scored = score_together(self._stage(model), [parts[index] for index in indices])
            except (HidetectError, OSError) as error:
                scored = [StageError(str(error))] * len(indices)
            answers.update(zip(indices, scored, strict=True))
        return [answers[index] for index in range(len(parts))]

    def _load(self, model: PinnedModel) -> Stage:
        stage = model.open().load_stage(self._name, self._runtime)
        stage.score([WARM_UP_TEXT])
        return stage


async def call_stage(handle: DeploymentHandle, model: PinnedModel, part: Slice) -> Scores:
    """Scoring changes nothing, so a slice whose replica died is simply sent again."""
    for _ in range(_TRIES):
        try:
            answer = await handle.score.remote(part, model)
        except RayActorError:
            continue
        except DeploymentUnavailableError:
            break
        if isinstance(answer, StageError):
            raise answer
        return answer
    raise StageError("A stage of the detector is down. Try again shortly.")
