"""What speed costs: stack, code and FPGA area."""

from grafana_foundation_sdk.builders import common, xychart
from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.models.xychart import SeriesMapping
from parts import OF_VARIANTS, ON_SETUP, Sql, listing, new_dashboard, panel, transformation

_CHOSEN = f"field = '$field' AND {OF_VARIANTS} AND NOT failed"
_COSTS = f"""(
    SELECT variant, max(value) FILTER (WHERE metric = 'cycles') AS cycles,
           max(value) FILTER (WHERE metric = 'stack_bytes') AS stack_bytes,
           max(value) FILTER (WHERE metric = 'code_bytes') AS code_bytes, min(source) AS source
    FROM lab.latest WHERE {ON_SETUP} AND {_CHOSEN} AND op = '$op' GROUP BY variant
) costs"""
# Synthesis has its own tool and source, so it is matched by variant and field alone.
_AREAS = f"""(
    SELECT DISTINCT ON (variant, source, metric) variant, source AS area_source, metric AS resource,
           value AS amount, method
    FROM lab.latest WHERE source IN ('synthesis', 'estimate') AND {_CHOSEN}
    ORDER BY variant, source, metric, started DESC
) areas"""


def _scatter(title: str, description: str, query: str) -> xychart.Panel:
    """The first numeric column is x and the second y."""
    built = panel(xychart.Panel(), title, description, Sql(query), width=8).mapping(SeriesMapping.AUTO)
    built.with_transformation(transformation("partitionByValues", fields=["variant"], keepFields=False))
    return built.legend(common.VizLegendOptions().show_legend(True))


def dashboard() -> Dashboard:
    def against(cost: str) -> str:
        return f"SELECT variant, {cost}, cycles FROM {_COSTS} WHERE {cost} + cycles IS NOT NULL ORDER BY 1"

    luts = f"""
        SELECT concat(variant, ' (', resource, ', ', area_source, ')') AS variant, amount AS luts, cycles
        FROM {_AREAS} JOIN {_COSTS} USING (variant) WHERE resource = 'luts' ORDER BY 1"""
    areas = f"""
        SELECT variant, resource, amount, area_source, method, cycles, source AS cycles_source
        FROM {_AREAS} LEFT JOIN {_COSTS} USING (variant) ORDER BY 1, 4, 2"""
    note = "$op on $field, on $setup. Lower left is better."
    return (
        new_dashboard("cost", "Cost", "Cycles against stack, code size and FPGA area.")
        .with_panel(_scatter("Cycles against stack", note, against("stack_bytes")))
        .with_panel(_scatter("Cycles against code size", note, against("code_bytes")))
        .with_panel(_scatter("Cycles against FPGA area", note, luts))
        .with_panel(
            listing(
                "Software",
                "From the cycles and memory suites.",
                f"SELECT * FROM {_COSTS} ORDER BY cycles",
                10,
            )
        )
        .with_panel(
            listing("Gateware", "`synthesis` is routed; `estimate` is counted before placement.", areas, 14)
        )
    )
