"""`kem`: the suite `scheme`, for the workload that had this name for it first."""

import dataclasses

from fieldlab.model.operations import Operation
from fieldlab.model.workloads.contract import Contract
from fieldlab.suites import scheme


def _is_kem(contract: Contract, operation: Operation) -> bool:
    return contract.suite_for(operation) == "kem"


SUITE = dataclasses.replace(scheme.SUITE, order=20, is_routine=_is_kem, owns=_is_kem)
