"""The benchmark's sections. Each starts a daemon, checks its answers, and then adds rows to the report."""
