"""The learned multi-source solvers and their recipes, listed without importing torch."""

from srcloc_localizers.listing import Listing

_PACKAGE = "srcloc_localizers.msl.learned"


def _listing(target: str, summary: str) -> Listing:
    return Listing(f"{_PACKAGE}.{target}", summary, "learn")


TRAINED_SOLVERS = {
    "lrm-msl": _listing("solvers:LrmMsl", "A local radio map, its connected areas, and SourceNet"),
    "lrm-field": _listing("solvers:LrmField", "lrm-peak, trained with shadowing and other laws"),
    "tldl": _listing("solvers:Tldl", "A U-Net draws a patch at each source"),
    "cgan-peak": _listing("solvers:CganPeak", "A GAN draws the whole map; its persistent peaks"),
    "imnet": _listing("solvers:ImNet", "A network draws the whole map; a CFAR detector"),
}
"""Every solver that can run a training output folder."""

SOLVERS = {
    **TRAINED_SOLVERS,
    "lrm-peak": _listing("solvers:LrmPeak", "The local radio map of lrm-msl; its persistent peaks"),
}
"""Those whose weights ship."""

RECIPES = {
    name: _listing(f"training.{stage}:{name.replace('-', '_')}", summary)
    for stage, name, summary in (
        ("first_stage", "m2snet", "The first stage of lrm-msl and lrm-peak"),
        ("first_stage", "radiounet", "RadioUNet as the first stage of lrm-msl"),
        ("first_stage", "pmnet", "PMNet as the first stage of lrm-msl"),
        ("first_stage", "rme-gan", "RME-GAN as the first stage of lrm-msl"),
        ("second_stage", "sourcenet", "The second stage of lrm-msl"),
        ("second_stage", "resnet18", "ResNet-18 as the second stage of lrm-msl"),
        ("second_stage", "resnet34", "ResNet-34 as the second stage of lrm-msl"),
        ("second_stage", "resnet50", "ResNet-50 as the second stage of lrm-msl"),
        ("first_stage", "lrm-field", "M2SNet under the stresses of msl-field"),
        ("first_stage", "tldl", "The network of tldl"),
        ("first_stage", "cgan-peak", "The conditional GAN of cgan-peak"),
        ("first_stage", "imnet", "The network of imnet"),
    )
}
