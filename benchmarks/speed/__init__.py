"""Speed and memory, as ratios to a stated baseline in the same run."""
