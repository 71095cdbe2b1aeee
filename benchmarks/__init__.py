"""Tasks, data sets and the leaderboard. Tasks see only `Vectors`."""
