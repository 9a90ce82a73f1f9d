"""Extract mentions of aspects from review text, and build the matrices that models read."""
