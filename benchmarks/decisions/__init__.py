"""Whether the range of a decision holds the true law's convergence, in simulated cases."""
