"""A store as tables and lazy arrays: decisions, summaries, selection."""
