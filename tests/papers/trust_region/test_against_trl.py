"""TRL's own trainer, run on a tiny model, takes the same steps as our loop."""

import copy

import pytest
import torch

from trustbook.models.decoders.responses import tokenise
from trustbook.models.preferences.losses import dpo
from trustbook.models.preferences.policies import WholePolicy
from trustbook.models.preferences.training import Recipe, training_steps
from trustbook.papers.trust_region.method import follow

trl = pytest.importorskip("trl", reason="needs the trl extra")
datasets = pytest.importorskip("datasets")

ROWS = [
    {"prompt": "the film is", "chosen": " very good", "rejected": " dull"},
    {"prompt": "review", "chosen": " fine", "rejected": " not a good plot"},
    {"prompt": "it is", "chosen": " a fine film", "rejected": " so bad"},
]
STEPS, BETA, LR = 5, 0.3, 0.01


@pytest.mark.parametrize(("alpha", "tau"), [(0.0, 1), (0.6, 1), (1.0, 2)])
def test_losses_and_references_agree(load_tiny, tmp_path, monkeypatch, alpha, tau):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    model, tokenizer = load_tiny("llama")
    policy, reference, ours = WholePolicy(model), WholePolicy(model), []

    def loss(batch):
        ours.append(dpo(batch.scores, batch.reference, BETA).mean())
        return ours[-1]

    pairs = [[tokenise(tokenizer, r["prompt"], r[s]) for s in ("chosen", "rejected")] for r in ROWS]
    recipe = Recipe(steps=STEPS, batch=len(ROWS), lr=LR, seed=0)
    for step in training_steps(policy, pairs, loss, recipe, reference):
        follow(reference, policy, step, alpha, tau)

    settings = trl.DPOConfig(
        output_dir=str(tmp_path),
        max_steps=STEPS,
        per_device_train_batch_size=len(ROWS),
        beta=BETA,
        learning_rate=LR,
        lr_scheduler_type="constant",
        max_grad_norm=0,
        sync_ref_model=alpha > 0,
        ref_model_mixup_alpha=alpha,
        ref_model_sync_steps=tau,
        logging_steps=1,
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        save_strategy="no",
        report_to="none",
    )
    trainer = trl.DPOTrainer(
        model,
        ref_model=copy.deepcopy(model),
        args=settings,
        train_dataset=datasets.Dataset.from_list(ROWS),
        processing_class=tokenizer,
    )
    trainer.train()
    theirs = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    assert [value.item() for value in ours] == pytest.approx(theirs, abs=1e-4)
    assert min(theirs) < 0.6
    torch.testing.assert_close(
        reference.model.state_dict(), trainer.ref_model.state_dict(), atol=1e-3, rtol=0
    )
