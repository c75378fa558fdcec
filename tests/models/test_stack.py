import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from trustbook.errors import UsageError
from trustbook.models.catalogue import locate
from trustbook.models.decoders import token_tree
from trustbook.models.decoders.stack import load_stack
from trustbook.models.decoders.token_tree import Tree, portions
from trustbook.models.decoders.top_blocks import TopBlocks, encode
from trustbook.models.minibatches import minibatches

CPU = torch.device("cpu")
TEXTS = [(3, 4, 5, 6), (3, 4, 7), (8,), (3, 4)]
some_texts = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=5).map(tuple), min_size=1)


@pytest.fixture(params=["gpt2", "llama"])
def family(request):
    return request.param


@pytest.fixture
def stack(family, tiny_models):
    return load_stack(locate(tiny_models[family]), CPU)[0]


@given(some_texts)
def test_a_tree_has_one_node_for_each_beginning_and_a_node_sees_only_its_own_text(texts):
    tree = Tree.of(texts, CPU)
    assert len(tree.ids) == len({text[: i + 1] for text in texts for i in range(len(text))})
    for text, path in zip(texts, tree.paths, strict=True):
        assert tuple(tree.ids[path].tolist()) == text
        assert tree.sees[path[-1]].nonzero()[:, 0].tolist() == path


def test_labels_stop_sharing_at_their_fork():
    first, second, third = Tree.of([(1, 2, 3)] * 3, CPU, [(1, 0), (1, 1), (1, 0)]).paths
    assert first == third and first[0] == second[0] and not set(first[1:]) & set(second)


def test_portions_cover_every_group_once(monkeypatch):
    monkeypatch.setattr(token_tree, "NODES_AT_ONCE", 5)
    assert list(portions([[text] for text in TEXTS])) == [slice(0, 2), slice(2, 4)]


def test_joined_portions_leave_the_odd_one_at_the_start(monkeypatch):
    monkeypatch.setattr(token_tree, "NODES_AT_ONCE", 2)
    groups = [[(token,)] for token in range(5)]
    assert list(portions(groups, joined=2)) == [slice(0, 2), slice(2, 5)]


def test_logits_equal_the_librarys_own(stack, family, load_tiny):
    tree, model = Tree.of(TEXTS, CPU), load_tiny(family)[0]
    logits = stack.logits(stack.run(tree, range(stack.depth)))
    for text, path in zip(TEXTS, tree.paths, strict=True):
        assert torch.allclose(logits[path], model(torch.tensor([text])).logits[0], atol=1e-5)


def test_running_some_nodes_later_changes_nothing(stack):
    tree, blocks, memory = Tree.of(TEXTS, CPU), range(stack.depth), {}
    early, late = ((tree.positions < 2) == wanted for wanted in (True, False))
    stack.run(tree, blocks, stack.embed(tree)[early], live=early.nonzero()[:, 0], memory=memory)
    options = {"live": late.nonzero()[:, 0], "memory": memory, "keep": torch.tensor([2, 0])}
    found = stack.run(tree, blocks, stack.embed(tree)[late], **options)
    assert torch.allclose(found, stack.run(tree, blocks)[late][[2, 0]], atol=1e-5)


def test_the_mlp_matrix_maps_keys_to_values_and_is_the_models_own(stack):
    keys, hidden = torch.randn(3, stack.mlp_matrix(0).shape[1]), torch.zeros(3, 16)
    before, change = stack.add_values(0, hidden, keys), torch.randn_like(stack.mlp_matrix(0))
    stack.mlp_matrix(0).add_(change)
    assert torch.allclose(stack.add_values(0, hidden, keys) - before, keys @ change.T, atol=1e-4)


@pytest.mark.parametrize("tuned", [1, 2])
def test_trained_top_blocks_agree_with_their_model_and_leave_the_original_alone(stack, tuned):
    ids, top = torch.tensor([TEXTS[1]]), TopBlocks(stack, tuned)
    before, (texts,) = stack.model(ids).logits, encode(stack, [TEXTS], tuned)
    top(texts).sin().sum().backward()
    torch.optim.SGD([p for p in top.parameters() if p.requires_grad], 0.1).step()
    after = top.model(ids).logits[0, -1]
    assert torch.allclose(top.model.lm_head(top(texts))[1], after, atol=1e-4)
    assert torch.equal(stack.model(ids).logits, before) and not torch.allclose(before[0, -1], after)


def test_unsuitable_requests_are_refused(stack, tiny_models):
    with pytest.raises(UsageError, match="GPT-2 or Llama"):
        load_stack(locate(tiny_models["t5"]), CPU)
    with pytest.raises(UsageError, match="at most 2"):
        encode(stack, [TEXTS], 3)


def test_minibatches_use_every_example_equally():
    batches = minibatches(torch.arange(10, 17), 3, seed=0)
    assert torch.cat([next(batches) for _ in range(7)]).bincount()[10:].tolist() == [3] * 7
