"""California's census blocks of 1990, with their median house values."""

import tarfile

import numpy as np
from numpy.typing import NDArray

from trustbook.data.cache import fetch
from trustbook.data.sources import Downloaded

SOURCE = Downloaded(
    name="california-housing",
    filename="cal_housing.tgz",
    url="https://ndownloader.figshare.com/files/5976036",
    sha256="aaa5c9a6afe2225cc2aed2723682ae403280c4a3695a2ddda4ffb5d8215ea681",
    megabytes=0.4,
    licence="none stated with the file",
    credit="R. Kelley Pace and Ronald Barry (1997)",
)


def load_housing() -> tuple[NDArray, NDArray]:
    """Eight features of each block, and its value in hundreds of thousands of dollars."""
    with tarfile.open(fetch(SOURCE)) as archive:
        member = archive.extractfile("CaliforniaHousing/cal_housing.data")
        table = np.loadtxt(member or [], delimiter=",")
    return table[:, :-1], table[:, -1] / 1e5
