"""What this chapter's outputs say of a reader's clips."""

import numpy as np

from trustbook.data.datasets.motion_capture import Clips
from trustbook.notebook.terms import Terms, commonest


def terms(clips: Clips, name: str) -> Terms:
    return {"chance": commonest(np.bincount(clips.labels))}
