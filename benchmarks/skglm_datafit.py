"""skglm's group loss, spared the power iterations that it would repeat at every solve."""

from numba import float64
from skglm.datafits import QuadraticGroup


class KnownLipschitz(QuadraticGroup):
    def __init__(self, grp_ptr, grp_indices, squared_norms):
        self.grp_ptr, self.grp_indices, self.squared_norms = grp_ptr, grp_indices, squared_norms

    def get_spec(self):
        return (*QuadraticGroup.get_spec(self), ("squared_norms", float64[:]))

    def params_to_dict(self):
        return QuadraticGroup.params_to_dict(self) | {"squared_norms": self.squared_norms}

    def get_lipschitz_sparse(self, X_data, X_indptr, X_indices, y):
        return self.squared_norms / len(y)
