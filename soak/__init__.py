"""The seeded fault campaign. docs/fault-campaign.md has the method."""
