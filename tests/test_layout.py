"""What the import rules in pyproject.toml cannot say of the source's shape."""

from collections import Counter
from graphlib import TopologicalSorter

import grimp
from support.project import REPOSITORY

MOST_MODULES = 16


def test_no_package_and_its_own_modules_import_each_other():
    graph = grimp.build_graph("stillgood", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules


def test_no_folder_but_the_commands_is_crowded():
    folders = Counter(path.parent for path in (REPOSITORY / "src").rglob("*.py"))
    assert [folder.name for folder, modules in folders.items() if modules > MOST_MODULES] == ["cli"]
