"""Newton methods for block norms on few rows, where splitting needs hundreds of iterations."""
