"""Every Python example in the README and the docs runs, on the files that it names."""

import re
import shutil
from pathlib import Path

import pytest
from bag_builder import Drive, write_mcap

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    for page in sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])
}


@pytest.fixture
def readers_names(tmp_path, monkeypatch, sim_model, sim_queries):
    """Puts the reader's files in the working folder, and gives the reader's own variables."""
    monkeypatch.chdir(tmp_path)
    for name in ("model", "site_model"):
        shutil.copytree(sim_model, name)
    observation, truth = sim_queries[0]
    for frame in observation.frames:
        Path(f"{frame.camera}.jpg").write_bytes(frame.image)
    Path("test.csv").write_text(f"x,y,yaw,image:front\n{truth.x},{truth.y},0,front.jpg\n")
    write_mcap(Path("survey_bag", "survey_0.mcap"), Drive().events())
    return {"observation": observation, "stamp_s": observation.stamp_s, "odom_from_base": truth}


@pytest.mark.parametrize("page", [name for name, examples in PAGES.items() if examples])
def test_the_examples_of_a_page_run_in_order(page, readers_names, sim_database):
    if not any("import_recordings" in example for example in PAGES[page]):
        shutil.copyfile(sim_database, "site.db")
    for example in PAGES[page]:
        exec(compile(example, page, "exec"), readers_names)


def test_the_examples_are_found():
    assert all(PAGES[page] for page in ("api.md", "evaluating.md", "simulator.md"))
