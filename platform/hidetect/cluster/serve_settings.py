"""The settings of the service, the same for `hidetect serve` and for the `args` of a Serve config."""

from dataclasses import dataclass, field

from hidetect.errors import HidetectError
from hidetect.web.limits import Limits


@dataclass
class ReplicaSettings:
    replicas: int = 1
    max_replicas: int | None = None  # above `replicas`, the deployment autoscales
    cpus: float = 0  # reserved for each replica; with 0 it shares every core of its node

    def __post_init__(self) -> None:
        if self.replicas < 1 or (self.max_replicas is not None and self.max_replicas < self.replicas):
            raise HidetectError("replicas must be at least 1, and max_replicas at least replicas.")
        if not self.cpus >= 0:
            raise HidetectError(f"cpus must be 0 or more. Got {self.cpus}.")


@dataclass
class StageSettings(ReplicaSettings):
    gpus: float | None = None  # for each replica; unset, `hidetect serve` shares out a GPU that it finds
    batch_tokens: int | None = None  # unset, it suits the stage and its device

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gpus is not None and not 0 <= self.gpus <= 1:
            raise HidetectError(f"gpus must be from 0 to 1 for each replica. Got {self.gpus}.")
        if self.batch_tokens is not None and self.batch_tokens < 512:
            raise HidetectError(f"batch_tokens must be at least 512. Got {self.batch_tokens}.")

    def budget(self, neural: bool) -> int:
        """Enough tokens to keep the device busy, and few enough that the next request does not wait long."""
        return self.batch_tokens or (2_048 if neural and not self.gpus else 16_384)


@dataclass
class ServeSettings:
    ingress: ReplicaSettings = field(default_factory=ReplicaSettings)
    coarse: StageSettings = field(default_factory=StageSettings)
    subdivision: StageSettings = field(default_factory=StageSettings)
    limits: Limits = field(default_factory=Limits)
