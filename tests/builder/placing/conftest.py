import pytest
from builder.placing.stage import SHAPES, Stage, asset_of

from sceneproof.builder.library import Library


@pytest.fixture(scope="session")
def stock(tmp_path_factory):
    library = Library(tmp_path_factory.mktemp("assets"))
    return library, {kind: library.add(asset_of(solids)) for kind, solids in SHAPES.items()}


@pytest.fixture
def stage(stock):
    return Stage(*stock)
