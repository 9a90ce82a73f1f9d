"""Why a model of aspects recommends an item, and how far its reasons can be trusted."""
