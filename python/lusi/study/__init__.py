"""Simulation studies: classes of models fitted to many samples and scored against the truth.

With no settings, `run` repeats chapter 4 of Völpel's thesis (2022). See docs/study.md.
"""

from lusi.study._config import configurations
from lusi.study._results import Results
from lusi.study._running import combine, load, run, sample

__all__ = ["Results", "combine", "configurations", "load", "run", "sample"]
