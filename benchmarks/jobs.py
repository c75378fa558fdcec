"""The experiments that the scaling check runs, and their sizes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Job:
    """Parameters that are not in `sizes` keep their `book` values."""

    paper: str  # its folder
    experiment: str
    sizes: Mapping[str, int]  # all are multiplied, and the first is shown
    needs: str  # the growth that the work itself calls for
    load: Callable[[Any], object] = lambda inputs: None  # what would load on first use


JOBS = {
    "text": Job(
        paper="llmcert_b",
        experiment="survey",
        sizes={"survey_draws": 3},
        needs="Time in proportion to the draws. Memory too, until a batch of draws is full.",
        load=lambda inputs: (inputs.distributions, inputs.negativity(["Load the classifier."])),
    ),
    "image": Job(
        paper="unlearnable_examples",
        experiment="benchmark",
        sizes={"train_images": 200, "test_images": 150, "probe_images": 20},
        needs="Both in proportion to the images: the epochs are fixed, and each poison is kept.",
    ),
    "3d": Job(
        paper="concretizer",
        experiment="restoration",
        sizes={
            "train_crops": 8,
            "tuning_crops": 1,
            "test_crops": 1,
            "backbone_steps": 20,
            "steps": 25,
            "block_steps": 50,
        },
        needs="Both in proportion to the crops: the steps grow with them, and their maps are kept.",
    ),
}
