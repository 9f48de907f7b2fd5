"""The rules that every front end shares: grants, hand edits, HEAD and sync."""
