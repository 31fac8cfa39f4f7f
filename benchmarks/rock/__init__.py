"""Real measurements, with whole groups withheld: egsc beside Operon and the baseline."""
