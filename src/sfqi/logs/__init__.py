"""From a user's logged transitions to one policy per task."""
