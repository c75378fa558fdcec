"""What this chapter's outputs say of a reader's images or texts."""

from trustbook.data.formats.images import ImageFolder
from trustbook.data.formats.texts import polar_counts
from trustbook.notebook.terms import Terms, commonest
from trustbook.papers.synthetic_data.config import POOL_SHARE
from trustbook.papers.synthetic_data.experiments import REAL_PER_DIGIT, SYNTHETIC_PER_DIGIT
from trustbook.papers.synthetic_data.own_data import Content


def terms(content: Content, name: str) -> Terms:
    if not isinstance(content, ImageFolder):
        return {"texts": "texts", "text_chance": commonest(polar_counts(content))}
    counts = list(content.counts.values())
    half = len(counts) // 2
    real = sum(min(REAL_PER_DIGIT, POOL_SHARE * count) for count in counts)
    return {
        "pictures": "images",
        "images": f"the images in {name}",
        "network_data": f"about {real:,.0f} real images from {name}, and "
        f"{SYNTHETIC_PER_DIGIT * len(counts):,} synthetic ones",
        "chance": commonest(counts),
        "two_way_chance": commonest([sum(counts[:half]), sum(counts[half:])]),
    }
