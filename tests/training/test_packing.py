import pytest
import torch
from transformers import AutoConfig, AutoModel

from hidetect.models.network import Network
from hidetect.training.packing import pack_rows

SIZES = {"vocab_size": 60, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}


@pytest.mark.parametrize("architecture", ["bert", "electra", "roberta", "xlm-roberta", "distilbert"])
def test_rows_end_to_end_give_what_padded_ones_do(architecture):
    torch.manual_seed(0)
    network = Network(AutoModel.from_config(AutoConfig.for_model(architecture, **SIZES))).eval()
    batch = network.example([300, 7, 280, 1])  # together, more than the encoder has positions
    padded = network(*batch)
    assert pack_rows(network.encoder) == (architecture != "distilbert")
    torch.testing.assert_close(network(*batch), padded, atol=1e-5, rtol=0)
