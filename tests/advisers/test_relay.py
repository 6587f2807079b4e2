"""The relay hands the product's real requests to whoever reads a folder."""

import io
import runpy
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image
from support import ROOT

from sceneproof.models.client import Model
from sceneproof.models.messages import Question
from sceneproof.models.settings import ModelSettings


@pytest.mark.parametrize("output", ["native", "tool"])
def test_a_request_becomes_files_and_a_file_its_reply(tmp_path, output):
    picture, folder = io.BytesIO(), tmp_path / "001"
    Image.new("RGB", (8, 4), "red").save(picture, "JPEG")
    schema = {"type": "object", "properties": {"width": {"type": "integer"}}}
    question = Question("judge", "Look.", "How wide?", [picture.getvalue()], schema)
    with runpy.run_path(str(ROOT / "scripts" / "relay.py"))["server"](tmp_path, 0) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{relay.server_port}/v1"
        model = Model(ModelSettings("any", base_url=url, output=output, retries=0))
        with ThreadPoolExecutor(1) as pool:
            reply = pool.submit(model.ask, question)
            while not ((folder / "text.md").exists() or reply.done()):
                time.sleep(0.05)
            (folder / "reply.txt").write_text('{"width": 8}')
        relay.shutdown()
    assert reply.result().text == '{"width": 8}'
    assert (folder / "instructions.md").read_text() == "Look."
    assert (folder / "text.md").read_text() == "How wide?"
    assert "width" in (folder / "schema.json").read_text()
    assert Image.open(folder / "image-1.png").size == (8, 4)
