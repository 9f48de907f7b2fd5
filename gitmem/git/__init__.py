"""Objects, refs, worktrees and transport. The only importer of dulwich."""
