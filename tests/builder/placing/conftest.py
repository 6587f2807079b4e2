import pytest
from builder.placing.stage import SHAPES, Stage, asset_of

from sceneproof.builder.assets.library import Library
from sceneproof.builder.edit.setting import write_empty_base


@pytest.fixture(scope="session")
def stock(tmp_path_factory):
    library = Library(tmp_path_factory.mktemp("assets"))
    base = write_empty_base(library.folder)
    return library, base, {kind: library.add(asset_of(solids)) for kind, solids in SHAPES.items()}


@pytest.fixture
def stage(stock):
    return Stage(*stock)
