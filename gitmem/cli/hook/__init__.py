"""`gitmem hook EVENT`, for agent clients."""
