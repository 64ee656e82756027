"""The chain walk of the thesis's §6.1. Action 0 steps left and action 1 steps right."""

from sfqi.domains.chain_walk.domain import ChainDomain
from sfqi.domains.chain_walk.features import CENTRES, ChainFeatures
from sfqi.domains.chain_walk.judge import ChainJudge
from sfqi.domains.chain_walk.walk import ChainSample, ChainWalk

__all__ = ["CENTRES", "ChainDomain", "ChainFeatures", "ChainJudge", "ChainSample", "ChainWalk"]
