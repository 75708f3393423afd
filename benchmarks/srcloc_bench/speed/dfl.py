"""The sparse solvers' time per signal, beside scikit-learn's lasso on the same problems."""

import warnings
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso

from srcloc_bench.speed.timing import Job, rates
from srcloc_envs.dfl.env import DFLGridEnv
from srcloc_envs.dfl.task import mean_heard
from srcloc_localizers.dfl import sparse
from srcloc_localizers.dfl.sparse.dictionary import standardise

LASSO = "scikit-learn Lasso"
METHODS = {
    "springback": sparse.Springback,
    "springback-transform": sparse.SpringbackTransform,
    "sc-ista": sparse.SCISTA,
    "iilasso": sparse.IILasso,
    "iimcp": sparse.IIMCP,
    "iimcp-transform": sparse.IIMCPTransform,
}
SLOW_METHODS = {"iiwlasso": sparse.IIWLasso, "iipo": sparse.IIPO, "fbs-gmc": sparse.FBSGMC}
"""These get smaller batches: unreduced, one signal takes as long as a whole batch of the others."""
SNR_DB = 5
BATCHES = {True: (350, 70), False: (35, 1)}
"""With and without the reduction: the signals in a batch, and in a slow method's."""


def measure(seconds: float = 0.25, dataset: str = "sim") -> dict[str, float]:
    """Give microseconds a signal at each size, and how many times as fast Springback is."""
    env = DFLGridEnv(dataset, "test", snr_db=SNR_DB)
    task = env.task()
    all_signals = _signals(env, BATCHES[True][0], np.flatnonzero(task.train_heard.any(axis=0)))
    train_dbm = np.where(task.train_heard, task.train_rss_dbm, np.nan)
    figures: dict[str, float] = {}
    for reduce, (batch, slow_batch) in BATCHES.items():
        fitted = sparse.Springback(reduce=reduce).fit(train_dbm, task.train_cells)
        dictionary, signals = fitted.atoms_.T, all_signals[:batch]
        if reduce:
            basis, dictionary = np.linalg.qr(dictionary)
            signals = signals @ basis
        jobs: dict[str, Job] = {LASSO: partial(_lasso, fitted.lam, dictionary, signals)}
        for name, method in (METHODS | SLOW_METHODS).items():
            share = signals[:slow_batch] if name in SLOW_METHODS else signals
            jobs[name] = partial(_solve, method(), dictionary, share)
        size, rate = "{} x {}".format(*dictionary.shape), rates(jobs, seconds)
        figures |= {f"{name}, {size}: microseconds a signal": 1e6 / rate[name] for name in rate}
        figures[f"springback, {size}: times as fast as Lasso"] = rate["springback"] / rate[LASSO]
    return figures


def _signals(env: DFLGridEnv, count: int, links: np.ndarray) -> np.ndarray:
    """Draw `dfl-paper` signals, leaving out any with a link that was lost in all five sweeps."""
    observations = [env.reset(seed=0, options={"episode": k})[0] for k in range(count)]
    sweeps_dbm = [np.where(each["heard"], each["rss_dbm"], np.nan) for each in observations]
    means_dbm = mean_heard(np.array(sweeps_dbm))[:, links]
    return standardise(means_dbm[~np.isnan(means_dbm).any(axis=1)])


def _solve(method: sparse.SparseLocalizer, dictionary: np.ndarray, signals: np.ndarray) -> int:
    return len(method.solve(dictionary, signals).coefficients)


def _lasso(lam: float, dictionary: np.ndarray, signals: np.ndarray) -> int:
    """Run Lasso in its fastest form: one call for the batch, sharing one Gram matrix."""
    lasso = Lasso(lam / len(dictionary), fit_intercept=False, precompute=True)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return len(lasso.fit(dictionary, signals.T).coef_)
