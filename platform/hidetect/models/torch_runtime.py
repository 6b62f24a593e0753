"""Scoring with torch: on GPUs, and wherever OpenVINO cannot."""

import torch

from hidetect.models.forward import Forward, Outputs, Padded
from hidetect.models.hardware import Runtime, torch_device, torch_dtype
from hidetect.models.network import TokenNetwork


def load_torch(network: TokenNetwork, runtime: Runtime) -> Forward:
    device = torch_device(runtime)
    network.to(device)
    # The head stays in fp32, since bf16 logits would tie. So do buffers, such as rotary frequencies.
    for weight in network.encoder.parameters():
        weight.data = weight.data.to(torch_dtype(device))

    @torch.inference_mode()
    def forward(batches: list[Padded]) -> list[Outputs]:
        # Every batch is queued before any result is read, so that a GPU does not wait for Python.
        queued = [network(*(torch.from_numpy(part).to(device) for part in batch)) for batch in batches]
        return [tuple(output.cpu().numpy() for output in outputs) for outputs in queued]

    return forward
