"""Weights are exactly zero from λ_max / ZERO_MARGIN up, as Xᵀy loses digits when its terms cancel.

Zero's gap there is at most (ZERO_MARGIN − 1)². Kernels compile the constant in, so it is in this
folder, where their cache sees a change.
"""

ZERO_MARGIN = 1 + 1e-8
