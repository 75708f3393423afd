"""LRM-MSL with one setting changed, as solvers: `--solver benchmarks/msl_ablations.py:NAME`."""

from functools import partial

from srcloc_localizers.msl.learned.solvers import LrmMsl

one_look = partial(LrmMsl, looks=1)
threshold_100 = partial(LrmMsl, threshold=100.0)
threshold_150 = partial(LrmMsl, threshold=150.0)
argmax = partial(LrmMsl, second_stage="argmax")
centre_of_mass = partial(LrmMsl, second_stage="centre-of-mass")
