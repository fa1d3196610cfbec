"""The floor: the DELETE and INSERT transactions alone, one after another in the database's own shell."""

from bench.harness import Timing, timed
from bench.tools.tool import Loader
from bench.workload import SCHEMA, SOURCE, TABLE


class Floor(Loader):
    name = "floor"

    def files(self) -> dict[str, str]:
        windows = [f"ts >= timestamp '{start}' AND ts < timestamp '{end}'" for start, end in self.workload.windows()]
        return {
            "restate.sql": "".join(
                f"BEGIN;\nDELETE FROM {TABLE} WHERE {window};\n"
                f"INSERT INTO {TABLE} {self.workload.query(SOURCE, window)};\nCOMMIT;\n"
                for window in windows
            )
        }

    def create(self) -> None:
        self.database.sql(f"CREATE SCHEMA {SCHEMA}; CREATE TABLE {TABLE} AS {self.workload.query(SOURCE, 'false')};")

    def restate(self, threads: int) -> Timing:
        return timed([*self.database.shell(), "-f", "restate.sql"], self.folder)
