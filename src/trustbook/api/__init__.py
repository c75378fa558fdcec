"""The methods that are worth importing. This is the package's public Python surface."""

from trustbook.api.adapted import Problem, follow, learnability
from trustbook.api.editor import AlphaEdit
from trustbook.data.datasets.counterfact import Fact
from trustbook.errors import TrustbookError, UsageError
from trustbook.models.preferences.losses import chi_po, dpo, ipo, kto, simpo
from trustbook.papers.concretizer.sparse import Sites, convolve
from trustbook.papers.llmcert_b import detectors, prefixes
from trustbook.papers.llmcert_b.certificate import certify
from trustbook.papers.llmcert_b.chat import Chat
from trustbook.papers.power_dl.method import power, relabel
from trustbook.papers.qpm.program import heuristic, solve
from trustbook.papers.securegs.cameras import Camera
from trustbook.papers.securegs.rasteriser import Gaussians, render
from trustbook.papers.syre.wrapper import Syre

__all__ = [
    "AlphaEdit",
    "Camera",
    "Chat",
    "Fact",
    "Gaussians",
    "Problem",
    "Sites",
    "Syre",
    "TrustbookError",
    "UsageError",
    "certify",
    "chi_po",
    "convolve",
    "detectors",
    "dpo",
    "follow",
    "heuristic",
    "ipo",
    "kto",
    "learnability",
    "power",
    "prefixes",
    "relabel",
    "render",
    "simpo",
    "solve",
]
