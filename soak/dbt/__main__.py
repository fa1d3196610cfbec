"""Installs the wheel beside dbt, and runs the campaign there."""

import sys

from scripts.wheel_environment import wheel_beside_dbt
from soak.dbt.options import parse_options

options = parse_options()
with wheel_beside_dbt("dbt", options.wheels) as environment:
    sys.exit(environment.run_module("soak.dbt.campaign", *sys.argv[1:]))
