"""What batches cost a user's own training step, in seconds and in device memory."""
