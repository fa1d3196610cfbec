"""Sluice, its peers and the floor, each made to do the same work."""
