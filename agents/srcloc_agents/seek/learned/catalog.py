"""The learned seek solvers and their recipes, listed without importing torch."""

from srcloc_localizers.listing import Listing

_SOLVERS = {
    "rolocme": ("rolocme.solver:RoLocMe", "Q-learning over SkipNet's map estimate"),
    "rolocme-sparse": ("rolocme.solver:RoLocMeSparse", "RoLocMe, rewarded only on arrival"),
    "rolocme-field": ("rolocme.solver:RoLocMeField", "RoLocMe, trained with noise and a wrong map"),
    "mdrl-sr-dense": ("mdrl.solver:MdrlDense", "PPO on the readings and a layout embedding"),
    "mdrl-sr-sparse": ("mdrl.solver:MdrlSparse", "MDRL, rewarded only on arrival"),
    "mdrl-dc": ("mdrl.solver:MdrlCloned", "sparse MDRL, guided in training by an expert"),
    "mappo": ("mappo:Mappo", "PPO with a shared recurrent actor and a central critic"),
    "belief-policy": ("belief.solver:BeliefPolicy", "a learned policy over a coarse posterior"),
}
_RECIPES = {
    "rolocme": ("rolocme.training:train", "RoLocMe with the dense reward"),
    "rolocme-sparse": ("rolocme.training:train_sparse", "RoLocMe with the sparse reward"),
    "rolocme-field": ("rolocme.training:train_field", "RoLocMe in the field preset"),
    "layout-autoencoder": ("mdrl.autoencoder:train", "the layout embedding that MDRL uses"),
    "mdrl-sr-dense": ("mdrl.training:train_dense", "MDRL with the dense reward"),
    "mdrl-sr-sparse": ("mdrl.training:train_sparse", "MDRL with the sparse reward"),
    "mdrl-expert": ("mdrl.training:train_expert", "the lone agent that guides mdrl-dc"),
    "mdrl-dc": ("mdrl.training:train_cloned", "sparse MDRL with demonstration cloning"),
    "mappo": ("mappo:train", "MAPPO in the field preset"),
    "belief-policy": ("belief.training:train", "PPO over a posterior, on every challenge"),
}


def _listed(entries: dict[str, tuple[str, str]]) -> dict[str, Listing]:
    return {
        name: Listing(f"{__package__}.{target}", summary, "learn")
        for name, (target, summary) in entries.items()
    }


SOLVERS = TRAINED_SOLVERS = _listed(_SOLVERS)
"""Each has weights that ship, and can run a training output folder."""

RECIPES = {
    "skipnet": Listing(
        "srcloc_localizers.seek.training:train", "the map estimator that RoLocMe uses", "learn"
    ),
    "skipnet-field": Listing(
        "srcloc_localizers.seek.training:train_field", "the same, in the field preset", "learn"
    ),
    **_listed(_RECIPES),
}
