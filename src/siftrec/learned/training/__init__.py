"""The one training loop, and the rules that choose its epoch."""
