"""An interpreter of FISH, which runs a loop over zones as array operations wherever its passes are independent."""
