"""What a study keeps on disk: its folder, manifest and store."""
