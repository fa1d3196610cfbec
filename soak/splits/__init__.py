"""The campaign for tables that are reloaded by window."""
