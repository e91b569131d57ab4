"""Sessions on disk, and what can be made of them: traces, forks and exports."""
