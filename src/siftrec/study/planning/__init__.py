"""Turn a study's options into the tasks that it has to run."""
