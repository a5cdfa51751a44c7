"""The local back end's own passes, on tiny untrained models whose layers are not all plain attention."""

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from rewardsmith.llm import LLMError
from rewardsmith.llm.backends.transformer import Transformer

TINY = {"vocab_size": 99, "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "head_dim": 8}
TINY |= {"num_attention_heads": 2, "num_key_value_heads": 2, "initializer_range": 0.5}
WINDOWED = {**TINY, "sliding_window": 8}
SIGHT = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}


def untrained(kind, **options):
    torch.manual_seed(0)
    return AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **options)).eval()


@pytest.mark.parametrize(
    ("kind", "options"), [("mistral", WINDOWED), ("gemma3", {"text_config": WINDOWED, "vision_config": SIGHT})]
)
def test_a_prompt_longer_than_a_sliding_window_gets_the_models_own_logits(kind, options):
    model, shared = untrained(kind, **options), list(range(10, 30))
    prompts = [[*shared, 50, 51, 60, 61, 62], [*shared, 50, 51, 70, 71]]
    transformer = Transformer(model)
    with torch.inference_mode():
        logits = [model(torch.tensor([prompt], device=model.device)).logits[0, -1] for prompt in prompts]
    expected = [float(row[49] - row[50]) for row in logits]
    assert transformer.margins(shared, prompts, 49, 50) == pytest.approx(expected, abs=1e-3)
    following = transformer.step(prompts[0][-1:], transformer.fork(prompts[0][:-1], 1))
    assert following[0].tolist() == pytest.approx(logits[0].tolist(), abs=1e-3)


def test_a_model_with_recurrent_layers_is_refused():
    with pytest.raises(LLMError, match="openai:"):
        Transformer(untrained("lfm2", **TINY, layer_types=["conv", "full_attention"]))
