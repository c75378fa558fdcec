"""Restoring a LiDAR scan from the features that a voxel network computed from it."""

from trustbook.notebook.chapter import Chapter

CHAPTER = Chapter(
    number=17,
    slug="concretizer",
    title="ConcreTizer: can a street be rebuilt from a network's features?",
    paper="ConcreTizer: Model Inversion Attack via Occupancy Classification and Dispersion Control "
    "for 3D Point Cloud Restoration",
    authors=("Youngseok Kim", "Sunwook Hwang", "Hyung-Sin Kim", "Saewoong Bahk"),
    arxiv="2503.06986",
    reconstruction=False,
    follows_text=True,
    second_run_seeds={"n_seeds": 24, "residual_seeds": 5},
    memory_parameters=("side", "height"),
    parallel_seeds=("restoration", "residual_backbone", "defences"),
)
