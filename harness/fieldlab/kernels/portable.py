"""A formula as C over the field contract."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from fieldlab.kernels.formulas import Formula, Graph, Node, Port


@dataclass
class _Place:
    """Where a value can lie: an element of an output, or a temporary."""

    expression: str
    c_type: str
    free_from: int = 0  # the first step that may write it
    free_until: float = float("inf")  # the step that writes its final value


def _element(port: Port, path: str) -> str:
    return f"{port.name}->{path[1:]}" if path else f"*{port.name}"


def _address(expression: str) -> str:
    return expression[1:] if expression.startswith("*") else f"&{expression}"


def _reached(nodes: list[Node], results: Iterable[int]) -> list[int]:
    reached = set(results)
    for index in reversed(range(len(nodes))):
        if index in reached:
            reached.update(nodes[index].operands)
    return sorted(reached)


def _steps(graph: Graph) -> tuple[dict[int, Node], list[int]]:
    """The steps that count, and for each element of the outputs a step of its own that gives it."""
    nodes, results = list(graph.nodes), list[int]()
    for index in (index for port in graph.outputs for index in port.members.values()):
        if nodes[index].action == "input" or index in results:
            nodes.append(Node("copy", nodes[index].c_type, (index,)))
            index = len(nodes) - 1
        results.append(index)
    uses = Counter(
        [*results, *(used for index in _reached(nodes, results) for used in nodes[index].operands)]
    )
    for index, node in enumerate(nodes):
        terms = [nodes[term] for term in node.operands if uses[term] == 1]
        if (node.action, node.c_type) == ("add", "fp") and [term.action for term in terms] == ["mul", "mul"]:
            nodes[index] = Node("sop2", "fp", tuple(factor for term in terms for factor in term.operands))
    steps = {index: nodes[index] for index in _reached(nodes, results) if nodes[index].action != "input"}
    return steps, results


def _output_places(graph: Graph, last_use: dict[int, int]) -> list[_Place]:
    """An element stays untouched until that of every input of its type, which it may be, has been read."""
    places = []
    for port in graph.outputs:
        for path, index in port.members.items():
            twins = (twin.members[path] for twin in graph.inputs if twin.c_type == port.c_type)
            free_from = max((last_use.get(twin, 0) for twin in twins), default=0)
            places.append(_Place(_element(port, path), graph.nodes[index].c_type, free_from))
    return places


def _statements(node: Node, out: str, operands: list[str]) -> list[str]:
    if node.action == "copy":
        return [f"{out} = {operands[0]};"]
    if (node.action, node.c_type) == ("neg", "fp2"):
        return [f"fp_neg(&({out}).{part}, &({operands[0]}).{part});" for part in ("re", "im")]
    return [f"{node.c_type}_{node.action}({', '.join(map(_address, [out, *operands]))});"]


def _body(graph: Graph) -> list[str]:
    steps, results = _steps(graph)
    last_use = {operand: index for index, node in steps.items() for operand in node.operands}
    homes = dict(zip(results, _output_places(graph, last_use), strict=True))
    for index, home in homes.items():
        if home.free_from <= index:
            home.free_until = index
    where = {index: _element(port, path) for port in graph.inputs for path, index in port.members.items()}
    temporaries: list[_Place] = []
    lines, late_copies, end = [], [], max(steps) + 1
    for index, node in steps.items():
        needed_until = end if index in homes else last_use[index]
        if index in homes and homes[index].free_until == index:
            place = homes[index]
        else:
            free = (
                place
                for place in [*homes.values(), *temporaries]
                if place.c_type == node.c_type and place.free_from <= index
            )
            # A result that waits for the last copies must not lie where one of them goes.
            fitting = (place for place in free if needed_until <= min(place.free_until, end - 1))
            waiting = (place for place in free if place in temporaries)
            place = next(waiting if index in homes else fitting, _Place(f"t_{len(temporaries)}", node.c_type))
            if place not in [*homes.values(), *temporaries]:
                temporaries.append(place)
            if index in homes:
                late_copies.append(f"{homes[index].expression} = {place.expression};")
        place.free_from, where[index] = needed_until, place.expression
        lines += _statements(node, place.expression, [where[operand] for operand in node.operands])
    declarations = [f"{place.c_type} {place.expression};" for place in temporaries]
    unread = [port.name for port in graph.inputs if last_use.keys().isdisjoint(port.members.values())]
    return [*declarations, *(f"(void){name};" for name in unread), *lines, *late_copies]


def c_function(graph: Graph, prefix: str = "") -> str:
    """Outputs, then inputs. An output may be the same object as any input of its type."""
    parameters = [f"{port.c_type} *{port.name}" for port in graph.outputs]
    parameters += [f"const {port.c_type} *{port.name}" for port in graph.inputs]
    body = "".join(f"    {line}\n" for line in _body(graph))
    return f"{prefix}void {graph.name}({', '.join(parameters)}) {{\n{body}}}\n"


def operations_called(graph: Graph) -> list[str]:
    steps, _ = _steps(graph)
    called = (node for node in steps.values() if node.action != "copy")
    return sorted({"fp_neg" if node.action == "neg" else f"{node.c_type}_{node.action}" for node in called})


def helper_header(formulas: Iterable[Formula[..., Any]]) -> str:
    """Static functions, for a workload's sources to include once, after their structs."""
    functions = [c_function(each.graph, "__attribute__((unused)) static ") for each in formulas]
    return "\n".join(["/* Generated by fieldlab. */\n#include <fieldlab/fp_extra.h>\n", *functions])
