import numpy as np
import pytest
import torch

from trustbook.models.catalogue import locate
from trustbook.models.decoders.grouped_attention import GROUP
from trustbook.models.decoders.stack import load_stack
from trustbook.models.decoders.token_tree import Tree

CPU = torch.device("cpu")


@pytest.mark.parametrize("family", ["gpt2", "llama"])
@pytest.mark.parametrize("texts", [1, 60])
def test_states_and_gradients_equal_those_of_the_dense_mask(tiny_models, family, texts):
    stack, rng = load_stack(locate(tiny_models[family]), CPU)[0], np.random.default_rng(0)
    drawn = [tuple(rng.integers(3, 7, rng.integers(3, 12)).tolist()) for _ in range(texts)]
    tree, blocks = Tree.of(drawn, CPU), range(stack.depth)
    early, late = ((tree.positions < 2).eq(wanted).nonzero()[:, 0] for wanted in (True, False))
    assert (len(late) > 4 * GROUP) == (texts > 1)

    def results(own):
        memory, entering = {}, stack.embed(tree)[late].requires_grad_()
        stack.run(own, blocks, stack.embed(tree)[early], live=early, memory=memory)
        keep = torch.arange(0, len(late), 2)
        leaving = stack.run(own, blocks, entering, live=late, memory=memory, keep=keep)
        return stack.run(own, blocks), leaving, *torch.autograd.grad(leaving.sin().sum(), entering)

    grouped = Tree.of(drawn, CPU, grouped=True)
    torch.testing.assert_close(results(grouped), results(tree), atol=1e-4, rtol=1e-4)
