"""From a log, in any usual form, to an audited split of integer arrays."""
