"""Writes the C++ reference from the public headers, and the Python one from the package's stubs."""

import argparse
import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import tree_sitter
import tree_sitter_cpp
from tree_sitter import Node

import ingot

ROOT = Path(__file__).resolve().parent.parent
PYTHON_MODULES = {
    ingot: ("_core.pyi", "_metal_kernel.py", "_shader.py", "errors.py"),
    ingot.mlx: ("mlx/__init__.py",),
    ingot.torch: ("torch/__init__.py",),
}
CPP_IMPLEMENTATION = ("field_initializer_list", "try_statement")
UNPARSED_DEFAULTS = {"= {}": "= EmptyList", "= int": "= PlainInt"}
"""Default arguments that the grammar lacks, and what it is shown instead."""


@dataclass
class Item:
    declaration: str
    text: str
    name: str = ""
    """Of a type with members, which gets a section of its own."""
    members: list["Item"] = field(default_factory=list)


def one_line(text: str) -> str:
    return " ".join(text.split())


def source_of(node: Node) -> str:
    return (node.text or b"").decode()


def cpp_item(node: Node, text: str) -> Item:
    inner = node.named_children[-1] if node.type == "template_declaration" else node
    if inner.type == "friend_declaration":
        inner = inner.named_children[-1]
    body = inner.child_by_field_name("body")
    parts = [body, *(each for each in inner.children if each.type in CPP_IMPLEMENTATION)]
    end = min((part.start_byte for part in parts if part), default=node.end_byte)
    head = one_line((node.text or b"")[: end - node.start_byte].decode()).rstrip(";")
    head = head.replace("( ", "(").removesuffix(" = default")
    for default, stand_in in UNPARSED_DEFAULTS.items():
        head = head.replace(stand_in, default)
    name = inner.child_by_field_name("name")
    if body is None or name is None or not inner.type.endswith("_specifier"):
        return Item(head, text)
    members = cpp_items(body, is_public=inner.type != "class_specifier")
    return Item(head, text, source_of(name), members)


def declares_nothing_new(node: Node) -> bool:
    """Whether it is a forward declaration, a friendship, a deleted function or a destructor."""
    line = one_line(source_of(node))
    pattern = r"(friend )?(class|struct) [\w:<>]+;?|.* = delete;|(static_assert|~).*"
    return re.fullmatch(pattern, line) is not None


def cpp_items(scope: Node, *, is_public: bool = True) -> list[Item]:
    items: list[Item] = []
    comment: list[str] = []
    for node in scope.named_children:
        line = source_of(node)
        if node.type == "comment":
            if line.startswith("///<") and is_public:
                items[-1].text = line[4:].strip()
            elif line.startswith("///"):
                comment.append(line[3:].strip())
            continue
        if node.type == "access_specifier":
            is_public = line == "public"
        elif node.type == "namespace_definition":
            name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
            if name and body and source_of(name) == "ingot":
                items += cpp_items(body)
        elif is_public and not declares_nothing_new(node):
            items.append(cpp_item(node, "\n".join(comment)))
        comment = []
    return items


def cpp_sections() -> Iterator[tuple[str, list[Item]]]:
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_cpp.language()))
    for header in sorted((ROOT / "include").rglob("*.hpp")):
        source = re.sub(r"(?m)^#.*|INGOT_API |\[\[nodiscard\]\] ", "", header.read_text())
        for default, stand_in in UNPARSED_DEFAULTS.items():
            source = re.sub(re.escape(default) + "(?=[,)>])", stand_in, source)
        tree = parser.parse(source.encode())
        if tree.root_node.has_error:
            raise SystemExit(f"Cannot parse {header}")
        yield f"`<{header.relative_to(ROOT / 'include')}>`", cpp_items(tree.root_node)


def is_private(name: str) -> bool:
    return name.startswith("_") and name not in ("__init__", "__call__", "__getitem__")


def python_item(node: ast.stmt) -> Item | None:
    if isinstance(node, ast.ClassDef) and not is_private(node.name):
        bases = f"({', '.join(map(ast.unparse, node.bases))})" if node.bases else ""
        text = ast.get_docstring(node) or ""
        return Item(f"class {node.name}{bases}", text, node.name, python_items(node.body))
    if isinstance(node, ast.AnnAssign) and not is_private(name := ast.unparse(node.target)):
        return Item(f"{name}: {ast.unparse(node.annotation)}", "")
    if isinstance(node, ast.Assign) and not is_private(name := ast.unparse(node.targets[0])):
        return Item(name, "")
    if not isinstance(node, ast.FunctionDef) or is_private(node.name):
        return None
    decorators = [ast.unparse(each) for each in node.decorator_list]
    if any(each.endswith(".setter") for each in decorators):
        return None
    result = ast.unparse(node.returns) if node.returns else "None"
    parameters = re.sub(r"^self(, /)?(, |$)", "", ast.unparse(node.args))
    form = f": {result}" if "property" in decorators else f"({parameters}) -> {result}"
    prefix = "static " if "staticmethod" in decorators else ""
    return Item(prefix + node.name + form, ast.get_docstring(node) or "")


def python_items(statements: Iterable[ast.stmt]) -> list[Item]:
    return [item for item in map(python_item, statements) if item]


def python_sections() -> Iterator[tuple[str, list[Item]]]:
    package = Path(ingot.__file__).parent
    for module, files in PYTHON_MODULES.items():
        items = python_items(
            node for file in files for node in ast.parse((package / file).read_text()).body
        )
        exported = [
            item
            for item in items
            if hasattr(module, item.name or re.split(r"\W", item.declaration)[0])
        ]
        yield f"`{module.__name__}`", exported


def table(items: list[Item]) -> list[str]:
    """Neighbours whose names say all share a row."""
    rows: list[list[str]] = []
    for item in items:
        if rows and not item.text and not rows[-1][1]:
            rows[-1][0] += f"<br>`{item.declaration}`"
        else:
            rows.append([f"`{item.declaration}`", one_line(item.text)])
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    return ["\n".join(["| Declaration | Meaning |", "|---|---|", *lines])] if rows else []


def page(introduction: str, sections: Iterable[tuple[str, list[Item]]]) -> str:
    paragraphs = [introduction]
    for title, items in sections:
        paragraphs += [f"## {title}"] if items else []
        paragraphs += table([item for item in items if not item.members])
        for item in items:
            if item.members:
                paragraphs += [f"### `{item.name}`", f"`{item.declaration}`", item.text]
                paragraphs += table(item.members)
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the folder for the two pages")
    arguments = parser.parse_args()
    pages = {
        "reference-cpp.md": page(
            "# C++ reference\n\n`./dev reference` writes this page from the headers. Every name is "
            "in namespace `ingot`, and [the C++ API](api.md) has the rules that span them.",
            cpp_sections(),
        ),
        "reference-python.md": page(
            "# Python reference\n\n`./dev reference` writes this page from the package's stubs. "
            "[Python](python.md) has the rules, and the operators of arrays.",
            python_sections(),
        ),
    }
    for name, text in pages.items():
        (arguments.output / name).write_text(text)


if __name__ == "__main__":
    main()
