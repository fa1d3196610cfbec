"""Programs that build, check and test Sluice."""
