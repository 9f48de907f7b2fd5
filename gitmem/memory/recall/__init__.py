"""Recall: finding the few facts that bear on a question, a prompt or a new session."""
