"""Tables and functions of the first release that the lab itself has no more use for. See released.py."""

from fieldlab.model.workloads.contract import OPERATIONS
from fieldlab.report.figures import figure
from fieldlab.suites.common.job import suite_version
from fieldlab.suites.common.suite import all_suites

ELEMENTS = {
    each.kind: each.kind.elements
    for operation in OPERATIONS.values()
    for each in operation.parameters
    if each.kind.elements
}
MEANINGS = {name: operation.meaning for name, operation in OPERATIONS.items()}
SUITES = tuple(all_suites())
SUITE_VERSION = suite_version()
format_figure = figure
