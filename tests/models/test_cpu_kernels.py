import copy

import pytest
import torch

from trustbook.models import cpu_kernels
from trustbook.models.activations import fuse_activations
from trustbook.models.decoders.stack import stack_of


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("family", ["gpt2", "llama"])
@pytest.mark.parametrize("processor", ["AMD AVX2", "AMD AVX512", "Intel AVX512"])
def test_logits_and_gradients_are_the_same_after_an_edit_in_place(
    load_tiny, monkeypatch, family, dtype, processor
):
    monkeypatch.setattr(cpu_kernels, "get_cpu_capability", lambda: processor.split()[1])
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": processor})
    plain = load_tiny(family)[0].requires_grad_(False)
    cpu_kernels.use_quick_products(fast := copy.deepcopy(plain))
    generator, found = torch.Generator().manual_seed(0), []
    embedded = torch.randn(2, 5, 16, generator=generator, dtype=dtype, requires_grad=True)
    for model in (plain.to(dtype), fast.to(dtype)):
        model(inputs_embeds=embedded)
        stack_of(model).mlp_matrix(0)[:3, 1] += 1
        logits = model(inputs_embeds=embedded).logits
        found.append((logits, *torch.autograd.grad(logits.sin().sum(), embedded)))
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("with_gradient", [False, True])
def test_the_quick_gelu_is_gpt2s_and_leaves_its_input_alone(load_tiny, with_gradient):
    plain = load_tiny("gpt2")[0].transformer.h[0].mlp
    fuse_activations(fast := copy.deepcopy(plain))
    cpu_kernels.use_sigmoid_gelu(fast)
    x = torch.cat([torch.linspace(-12, 12, 999), torch.tensor([-1e6, 1e6])])
    found = fast.act(x.requires_grad_(with_gradient))
    torch.testing.assert_close(found, plain.act(x))
    assert found.requires_grad == with_gradient
