import numpy as np

from sfqi import Rbf, read_logs
from sfqi.features.basis import Basis
from sfqi.features.encoder import Encoder


def test_both_steps_from_columns_to_features_are_encoders(frame):
    log = read_logs(frame.assign(sky=np.resize(["sun", "rain"], 120)))
    states = {"noise": np.zeros(1), "sky": np.array(["sun"], object), "temp": np.ones(1)}
    for encoder in (log.encoder, Basis.learn(log, Rbf(3))):
        assert isinstance(encoder, Encoder)
        states = encoder.features(states)
        assert states.shape[1] == encoder.n_features == len(encoder.names())
    # The categories stay beside the 3 × 3 bumps over the numbers.
    assert states.shape == (1, 11) and states[0, :2].tolist() == [0, 1]
