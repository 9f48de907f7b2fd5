"""Projects: which one a folder is in, the scope that each has, and sharing that with a team."""
