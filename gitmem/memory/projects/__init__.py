"""Code repositories: the scope that each has, and sharing it with a team."""
