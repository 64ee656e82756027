"""What a policy is worth, estimated from logs by routes that share nothing with its own fit."""
