"""The limits that keep the source easy to find one's way in. import-linter holds the layers."""

import ast
from collections import Counter
from graphlib import TopologicalSorter

import grimp

from tests.support import ROOT

SOURCE = ROOT / "src" / "ogive"
MODULES = [path for path in SOURCE.rglob("*.py") if path.name != "__init__.py"]


def test_no_modules_import_each_other_in_a_ring():
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph("ogive", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_no_folder_but_the_commands_has_over_14_modules():
    sizes = Counter(path.parent for path in MODULES if path.parent != SOURCE / "cli")
    assert {folder.name: size for folder, size in sizes.items() if size > 14} == {}


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name
        for path in MODULES
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in names.items() if count > 1] == []
