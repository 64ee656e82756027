"""The methods of fitted Q iteration: one file a kind of method, and one registry of them all."""
