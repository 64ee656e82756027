"""The named domains, which any study can use."""

from typing import Any

from sfqi.domains.domain import Domain
from sfqi.learners.registry import load_object

FAMILIES = (
    *("cartpole_random", "cartpole_noise", "cartpole_good", "cartpole_poor", "mountain_car"),
    *("lake_random", "lake_good", "two_stages", "pendulum", "cliff", "inventory", "dosing"),
    *("offers", "sepsis"),
)
FAMILY = "sfqi.domains.families.domain:FamilyDomain"
# Each class is named as text, so that a job imports, and depends on, only its own domain.
SUITE: dict[str, tuple[str, dict[str, Any]]] = {
    "chain_walk": ("sfqi.domains.chain_walk:ChainDomain", {}),
    "blackjack": ("sfqi.domains.blackjack.domain:BlackjackDomain", {}),
    "sparse_mdp": ("sfqi.domains.sparse_mdp:SparseDomain", {}),
    "gridworld": ("sfqi.domains.families.domain:GridworldDomain", {}),
    "gymnasium": ("sfqi.domains.gymnasium:GymnasiumDomain", {}),
    **{log: (FAMILY, {"log": log}) for log in FAMILIES},
}


def locate(name: str) -> tuple[str, dict[str, Any]]:
    """A domain's class as "module:Name", and the settings that its name implies."""
    if name not in SUITE and ":" not in name:
        raise ValueError(f"there is no domain {name!r}: use {', '.join(SUITE)} or module:Name")
    return SUITE.get(name, (name, {}))


def make_domain(name: str, /, **settings: Any) -> Domain:
    """A domain of the suite, such as "chain_walk", or the class that "module:Name" names.

    `settings` are its class's arguments. `draw(n_tasks, n_rows, seed)` then gives a `Problem`.
    """
    path, implied = locate(name)
    return load_object(path)(**implied | settings)
