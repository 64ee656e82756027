"""Weights are exactly zero from λ_max / MARGIN up, because Xᵀy loses digits when its terms cancel.

Zero's gap there is at most (MARGIN − 1)². Kernels compile the constant in, so it is in this folder,
where their cache sees a change.
"""

MARGIN = 1 + 1e-8
