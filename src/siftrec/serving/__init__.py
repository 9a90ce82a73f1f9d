"""Using a saved model under the ids of its log."""
