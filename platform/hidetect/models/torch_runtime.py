"""Scoring with torch: on GPUs, and wherever OpenVINO cannot."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from hidetect.models.encoder import Forward, Padded
from hidetect.models.hardware import Runtime, torch_device, torch_dtype
from hidetect.models.network import load_network


def load_torch(folder: Path, runtime: Runtime) -> Forward:
    device = torch_device(runtime)
    network = load_network(folder).to(device)
    # The head stays in fp32, since bf16 logits would tie. So do buffers, such as rotary frequencies.
    for weight in network.encoder.parameters():
        weight.data = weight.data.to(torch_dtype(device))

    @torch.inference_mode()
    def forward(batches: list[Padded]) -> list[NDArray[np.float32]]:
        # Every batch is queued before any result is read, so that a GPU does not wait for Python.
        queued = [network(*(torch.from_numpy(part).to(device) for part in batch))[1] for batch in batches]
        return [logits.cpu().numpy() for logits in queued]

    return forward
