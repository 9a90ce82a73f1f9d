"""The one training loop, the rules that choose its epoch, and tuning."""
