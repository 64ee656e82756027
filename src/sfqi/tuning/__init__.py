"""Our own methods: settings chosen from the logs, transfer checks, and new tasks."""
