"""Snowflake's grants, keys, indexes and row access policies, none of which fakesnow keeps."""

from columns import Index
from sqlglot import exp
from warehouse import NAME, NativeError, text_result

ROLES = ("PUBLIC", "LOADER", "ANALYST", "AUDITOR", 'odd "role"; --')
RELATION = rf"{NAME}(?:\.{NAME})*"
ALTER = rf"ALTER (?:TABLE|VIEW) ({RELATION})"
PLACE = rf"(SCHEMA|DATABASE) ({RELATION})"
COLUMNS = r" ?\((.*)\)"
SCRIPTED = (
    ("GRANT ... ON FUTURE", rf"GRANT ([A-Z ]+?) ON FUTURE (TABLE|VIEW)S IN {PLACE} TO ROLE ({NAME})", "grant_future"),
    ("SHOW FUTURE GRANTS", rf"SHOW FUTURE GRANTS IN {PLACE}", "show_future_grants"),
    ("ENABLE MANAGED ACCESS", rf"ALTER (SCHEMA) ({RELATION}) ENABLE MANAGED ACCESS", "manage_access"),
    ("GRANT", rf"GRANT ([A-Z ]+?) ON (?:TABLE|VIEW) ({RELATION}) TO ROLE ({NAME})", "grant"),
    ("REVOKE", rf"REVOKE ([A-Z ]+?) ON (?:TABLE|VIEW) ({RELATION}) FROM ROLE ({NAME})", "revoke"),
    ("SHOW GRANTS", rf"SHOW GRANTS ON (?:TABLE|VIEW) ({RELATION})", "show_grants"),
    ("SHOW ... KEYS", rf"SHOW (PRIMARY|UNIQUE) KEYS IN TABLE ({RELATION})", "show_keys"),
    ("ADD CONSTRAINT", rf"{ALTER} ADD (?:CONSTRAINT ({NAME}) )?(PRIMARY|UNIQUE)(?: KEY)?{COLUMNS}", "add_key"),
    ("DROP CONSTRAINT", rf"{ALTER} DROP (?:PRIMARY KEY|CONSTRAINT ({NAME}))", "drop_index"),
    ("SHOW INDEXES", rf"SHOW INDEXES IN TABLE ({RELATION})", "show_indexes"),
    ("CREATE INDEX", rf"CREATE INDEX ({NAME}) ON ({RELATION}){COLUMNS}", "create_index"),
    ("DROP INDEX", rf"DROP INDEX ({RELATION})\.({NAME})", "drop_index"),
    (
        "ROW ACCESS POLICY",
        rf"{ALTER} (?:ADD ROW ACCESS POLICY \w+ ON \((\w+)\)|DROP ALL ROW ACCESS POLICIES)",
        "policy",
    ),
)


def exact(identifier):
    return identifier.name if identifier.quoted else identifier.name.upper()


def exact_name(text):
    return exact(exp.parse_identifier(text.strip(), dialect="snowflake"))


class CatalogStatements:
    """The part of a session that answers SCRIPTED."""

    def known_table(self, relation):
        table = self.warehouse.tables.get(self.key_of(exp.to_table(relation, dialect="snowflake")))
        if not table:
            raise NativeError(2003, f"Object '{relation}' does not exist or not authorized.")
        return table

    def grant(self, privilege, relation, role):
        self.commit()
        if exact_name(role) not in ROLES:
            raise NativeError(2003, f"Role '{role}' does not exist or not authorized.")
        self.known_table(relation).grants.add((privilege.upper(), exact_name(role)))

    def revoke(self, privilege, relation, role):
        self.commit()
        table, key = self.known_table(relation), self.key_of(exp.to_table(relation, dialect="snowflake"))
        if key[:2] not in self.warehouse.managed_schemas:  # There it succeeds, and does nothing.
            table.grants -= {
                (p, r) for p, r in table.grants if r == exact_name(role) and privilege.upper() in (p, "ALL")
            }

    def place_key(self, scope, name):
        _, database, last = self.key_of(exp.to_table(name, dialect="snowflake"))
        return (last,) if scope.upper() == "DATABASE" else (database or self.connection.database, last)

    def manage_access(self, scope, name):
        self.warehouse.managed_schemas.add(self.place_key(scope, name))

    def grant_future(self, privilege, kind, scope, name, role):
        self.warehouse.future_grants[self.place_key(scope, name), kind.upper()].add(
            (privilege.upper(), exact_name(role))
        )

    def show_future_grants(self, scope, name):
        rows = [
            (privilege, kind, "ROLE", role, "false")
            for kind in ("TABLE", "VIEW")
            for privilege, role in sorted(self.warehouse.future_grants[self.place_key(scope, name), kind])
        ]
        return text_result(["privilege", "grant_on", "grant_to", "grantee_name", "grant_option"], rows)

    def future_grants(self, key, kind):
        """Those of the schema take the place of those of the database."""
        return set(self.warehouse.future_grants[key[:2], kind] or self.warehouse.future_grants[key[:1], kind])

    def show_grants(self, relation):
        held = [("OWNERSHIP", self.role), *sorted(self.known_table(relation).grants)]
        rows = [(privilege, "ROLE", role, "false") for privilege, role in held]
        return text_result(["privilege", "granted_to", "grantee_name", "grant_option"], rows)

    def show_keys(self, kind, relation):
        keys = [index for index in self.known_table(relation).indexes if index.kind == kind]
        rows = [(key.name, column, str(place)) for key in keys for place, column in enumerate(key.columns, 1)]
        return text_result(["constraint_name", "column_name", "key_sequence"], rows)

    def show_indexes(self, relation):
        table = self.known_table(relation)
        rows = [
            (each.name, "NY"[each.unique], f"[{', '.join(each.columns)}]") for each in table.indexes if table.hybrid
        ]
        return text_result(["name", "is_unique", "columns"], rows)

    def add_index(self, relation, name, kind, columns):
        self.commit()
        table = self.known_table(relation)
        index = Index(name, [exact_name(column) for column in columns.split(",")], kind, unique=kind != "INDEX")
        for other in table.indexes:
            if other.name == name or (other.kind == kind and (kind == "PRIMARY" or other.columns == index.columns)):
                raise NativeError(2002, f"{other.name} already exists")
        table.indexes.append(index)

    def add_key(self, relation, name, kind, columns):
        name = exact_name(name) if name else f"SYS_CONSTRAINT_{next(self.warehouse.session_ids)}"
        self.add_index(relation, name, kind.upper(), columns)

    def create_index(self, name, relation, columns):
        if not self.known_table(relation).hybrid:
            raise NativeError(391420, "Table is not a hybrid table.")
        self.add_index(relation, exact_name(name), "INDEX", columns)

    def drop_index(self, relation, name):
        self.commit()
        if not name and self.known_table(relation).hybrid:
            raise NativeError(391416, "The primary key of a hybrid table cannot be dropped.")
        indexes = self.known_table(relation).indexes
        indexes.remove(next(i for i in indexes if (i.name == exact_name(name) if name else i.kind == "PRIMARY")))

    def policy(self, relation, column):
        """Every policy hides the rows in which its column is odd."""
        table = self.known_table(relation)
        table.policy_column = column
        table.clauses = [clause for clause in table.clauses if "ROW ACCESS" not in clause]
        if column:
            table.clauses.append(f"WITH ROW ACCESS POLICY P ON ({column.upper()})")

    def apply_policies(self, statement):
        """True if it added a filter."""
        filtered = False
        for node in list(statement.find_all(exp.Select, exp.Delete)):
            source = node if isinstance(node, exp.Delete) else node.args.get("from_")
            if source and isinstance(source.this, exp.Table):
                table = self.warehouse.tables.get(self.key_of(source.this))
                if table and table.policy_column:
                    node.where(f"{table.policy_column} % 2 = 0", copy=False)
                    filtered = True
        return filtered
