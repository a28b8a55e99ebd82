import pytest

from symbayes.notation import tree


def _plain(node, top=False):
    """The tree in the plain notation, with a bracket round every operation, so that its structure shows."""

    def each(nodes):
        return ", ".join(_plain(part, True) for part in nodes)

    match node:
        case tree.Name() | tree.Number():
            return node[0]
        case tree.Text():
            return f'"{node.value}"'
        case tree.Latex():
            return f"${node.source}$"
        case tree.Group(items=(only,)):
            return _plain(only, top)
        case tree.Group():
            return f"({each(node.items)})"
        case tree.Listing():
            return f"[{each(node.items)}]"
        case tree.Index():
            return f"{_plain(node.base)}[{each(node.indices)}]"
        case tree.Call():
            inside = each(node.arguments) + (f" | {each(node.conditions)}" if node.conditions else "")
            return f"{node.name}[{inside}]" if node.square else f"{node.name}({inside})"
        case tree.Unary(operator="!" | "'"):
            return _plain(node.operand) + node.operator
        case tree.Unary():
            text = node.operator.replace("not", "not ") + _plain(node.operand)
        case tree.Binary():
            gap = "" if node.operator in ("^", "..") else " "
            text = f"{_plain(node.left)}{gap}{node.operator}{gap}{_plain(node.right)}"
        case tree.Choice():
            text = f"{_plain(node.then)} if {_plain(node.condition, True)} else {_plain(node.otherwise)}"
        case tree.Given():
            text = f"{each(node.subjects)} | {each(node.conditions)}"
        case tree.Distributed():
            text = f"{_plain(node.subject, True)} ~ {_plain(node.distribution, True)}"
        case _:
            gap, related = "" if isinstance(node, tree.Product) else " ", isinstance(node, tree.Compare)
            text = _plain(node[0][0], related)
            for operator, part in zip(node.operators, node[0][1:], strict=True):
                text += f"{gap}{operator}{gap}{_plain(part, related)}"
    return text if top else f"({text})"


@pytest.fixture
def plain():
    return lambda node: _plain(node, True)
