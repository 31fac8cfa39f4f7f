"""Whether the doubt about a law matters to a design: a few plausible laws are taken through the excavation."""
