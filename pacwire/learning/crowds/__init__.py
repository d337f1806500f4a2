"""What many workers' answers say of the tasks, and of the workers."""
