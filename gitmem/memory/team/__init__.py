"""Memory that several people write: who said what, and whose pins hold."""
