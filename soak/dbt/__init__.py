"""The campaign of random dbt projects and histories, each played with the wheel and without."""
