"""Runs a dashboard's queries as Grafana expands them, and colours values as it does.

The rules are from its source: SqlDatasource.ts, displayProcessor.ts and MultiValueVariable.ts.
"""

import json
import re
from datetime import UTC, datetime, timedelta

import psycopg

from support import ROOT

DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in (ROOT / "dashboards/json").glob("*.json")}
READER = "fieldlab_reader"


def reader_url(database):
    return psycopg.conninfo.make_conninfo(database, user=READER)


def colour_of(panel, value):
    """A mapping comes first. A value that is no number counts as minus infinity among the thresholds."""
    settings = panel["fieldConfig"]["defaults"]
    for mapping in settings.get("mappings", []):
        if mapping["type"] == "special" and mapping["options"]["match"] == "null" and value is None:
            return mapping["options"]["result"]["color"]
    base, *steps = settings["thresholds"]["steps"]
    reached = [step for step in steps if value is not None and value >= step["value"]]
    return [base, *reached][-1]["color"]


class Viewer:
    """One dashboard, with its variables at their defaults but for `chosen`."""

    def __init__(self, connection, name, days=90, **chosen):
        self.connection, self.dashboard = connection, DASHBOARDS[name]
        now = datetime.now(UTC)
        self._range = [f"'{time:%Y-%m-%dT%H:%M:%SZ}'" for time in (now - timedelta(days), now + timedelta(1))]
        self.values, self.options = {}, {}
        for variable in self.dashboard.get("templating", {}).get("list", []):
            options = self.options[variable["name"]] = [row[0] for row in self.rows(variable["query"])]
            default = options if variable.get("multi") else next(iter(options), "")
            self.values[variable["name"]] = chosen.get(variable["name"], default)

    def _variable(self, match):
        value = self.values[match[1]]
        if isinstance(value, list):
            return ",".join("'" + each.replace("'", "''") + "'" for each in value)
        return value.replace("'", "''")

    def _macro(self, match):
        start, end = self._range
        forms = {"timeFilter": f"{match[2]} BETWEEN {start} AND {end}", "time": f'{match[2]} AS "time"'}
        return (forms | {"timeFrom": start, "timeTo": end})[match[1]]

    def expand(self, query):
        """Variables first. An unknown variable or macro is a KeyError."""
        return re.sub(r"\$__(\w+)\(([^)]*)\)", self._macro, re.sub(r"\$(?!__)(\w+)", self._variable, query))

    def rows(self, query):
        return self.connection.execute(self.expand(query)).fetchall()

    def queries(self):
        """Of the panels and the annotations, by title."""
        marks = self.dashboard.get("annotations", {}).get("list", [])
        panels = [panel for panel in self.dashboard["panels"] if "targets" in panel]
        return {mark["name"]: mark["target"]["rawSql"] for mark in marks} | {
            panel["title"]: panel["targets"][0]["rawSql"] for panel in panels
        }

    def __getitem__(self, title):
        return self.rows(self.queries()[title])
