"""Finds the places in a C file where a small change can be made, and puts a switch in each.

Where it can, a switch calls `mutated()` only when the change would make a difference there. So a
mutant whose site is never reached need not be run.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import tree_sitter_c
from tree_sitter import Language, Node, Parser

# What the compiler evaluates, and what only checks or prints.
CONSTANT_FIELDS = {"case_statement": "value", "array_declarator": "size", "preproc_if": "condition"}
HAS_NO_RESULT = re.compile(r"(?i)assert|unreachable|debug|dbg|print|dump|free|destroy|unlock")
TAKES_OPERANDS = re.compile(r"(lp_build_|LLVMBuild|util_|nir_)(?!.*foreach|dynarray)")
VARIABLES = ("identifier", "field_expression", "subscript_expression")


@dataclass
class Wrapping:
    """Text to go round a node, in which `@` stands for the site's number."""

    node: Node
    before: str
    after: str


@dataclass
class Site:
    node: Node
    change: str
    wrappings: list[Wrapping]

    def describe(self) -> str:
        return f"{self.change}: {text(self.node)[:100]}"


def text(node: Node) -> str:
    return " ".join((node.text or b"").decode().split())


def field(node: Node, name: str) -> Node:
    child = node.child_by_field_name(name)
    assert child
    return child


def operator(node: Node) -> str:
    return text(field(node, "operator")) if node.type == "binary_expression" else ""


def can_be_repeated(node: Node) -> bool:
    return not re.search(r"\w\(|\+\+|--|=|/[*/]", text(node))


def dropped_conditions(node: Node) -> Iterator[Site]:
    if operator(node) not in ("&&", "||"):
        return
    after = ") || mutated(@))" if operator(node) == "&&" else ") && !mutated(@))"
    for term in field(node, "left"), field(node, "right"):
        if operator(term) != operator(node):
            yield Site(term, "dropped condition", [Wrapping(term, "((", after)])


def moved_boundaries(node: Node) -> Iterator[Site]:
    if operator(node) not in ("<", ">", "<=", ">="):
        return
    left, right = field(node, "left"), field(node, "right")
    if can_be_repeated(left) and can_be_repeated(right):
        after = f") != (({text(left)}) == ({text(right)}) && mutated(@)))"
        yield Site(node, "moved boundary", [Wrapping(node, "((", after)])


def dropped_assignments(node: Node) -> Iterator[Site]:
    """Assignments to a field, such as one of a variant's key, and those that add to a variable."""
    if node.type != "expression_statement" or node.children[0].type != "assignment_expression":
        return
    assignment = node.children[0]
    adds = text(field(assignment, "operator")) != "="
    if adds or field(assignment, "left").type == "field_expression":
        yield Site(node, "dropped assignment", [Wrapping(node, "{ if (!mutated(@)) ", " }")])


def swapped_operands(node: Node) -> Iterator[Site]:
    """The last two neighbouring variables of a call."""
    if node.type != "call_expression" or not TAKES_OPERANDS.match(text(field(node, "function"))):
        return
    arguments = field(node, "arguments").named_children
    for second, first in zip(arguments[::-1], arguments[-2::-1], strict=False):
        if all(it.type in VARIABLES and can_be_repeated(it) for it in (first, second)):
            pairs = (first, second), (second, first)
            wrappings = [Wrapping(it, "SWAPPED(@, ", f", {text(other)})") for it, other in pairs]
            yield Site(node, f"swapped {text(first)} and {text(second)}", wrappings)
            return


def sites_within(node: Node, is_in_function: bool) -> Iterator[Site]:
    """Outer sites come first."""
    if node.type == "call_expression" and HAS_NO_RESULT.search(text(field(node, "function"))):
        return
    if node.type == "declaration" and text(node).startswith("static"):
        return
    # The parser does not expand macros, and takes some for errors.
    if is_in_function and not node.has_error:
        for find in dropped_conditions, moved_boundaries, dropped_assignments, swapped_operands:
            yield from find(node)
    constant = node.child_by_field_name(CONSTANT_FIELDS.get(node.type, ""))
    for child in node.named_children:
        if child != constant:
            yield from sites_within(child, is_in_function or node.type == "compound_statement")


def add_switches(source: bytes, first_number: int) -> tuple[bytes, list[Site]]:
    """Returns the new source, whose lines keep their numbers, and its sites in order."""
    sites = list(
        sites_within(Parser(Language(tree_sitter_c.language())).parse(source).root_node, False)
    )
    insertions = []
    for number, site in enumerate(sites, first_number):
        for wrapping in site.wrappings:
            start, end = wrapping.node.byte_range
            # At one place, what closes comes before what opens, and the wrappings nest.
            insertions.append(((start, 1, -end, number), wrapping.before.replace("@", str(number))))
            insertions.append(((end, 0, -start, -number), wrapping.after.replace("@", str(number))))

    result, copied = bytearray(), 0
    for (place, *_), inserted in sorted(insertions):
        result += source[copied:place] + inserted.encode()
        copied = place
    return bytes(result + source[copied:]), sites
