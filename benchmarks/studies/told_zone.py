"""`bayes`, told what a learner finds out in training: that `seek-hard`'s teams start far away.

srcloc bench seek-hard --solver benchmarks/studies/told_zone.py:ToldZone --name bayes-told-zone
"""

import numpy as np

from srcloc_agents.seek.bayes import Bayes
from srcloc_agents.seek.walker import Walkers
from srcloc_envs.seek.observations import Observation

NEAREST_M = 97.0
"""The zone's edge, less half a cell's diagonal."""


class ToldZone(Bayes):
    def _begin(self, first: Observation) -> Walkers:
        walkers = super()._begin(first)
        offsets = self.posterior.candidates.pixels[:, None] - first["position"]
        is_far = np.linalg.norm(offsets, axis=-1).min(axis=1) >= NEAREST_M
        # Of several transmitters only one is sure to be far: the belief that leans most that way.
        belief = max(self.posterior.beliefs, key=lambda each: each.mass() @ is_far)
        belief.reweigh(np.where(is_far, np.float32(1), np.float32(1e-6)))
        return walkers
