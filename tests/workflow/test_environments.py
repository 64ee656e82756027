import tomllib
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]


def test_the_conda_environment_has_the_librarys_packages_at_the_locked_versions():
    packages = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
    pins = yaml.safe_load((ROOT / "envs/sfqi.yaml").read_text())["dependencies"][-1]["pip"]
    assert set(pins) <= {f"{package['name']}=={package['version']}" for package in packages}
    (library,) = (package for package in packages if package["name"] == "sfqi")
    needed = {dependency["name"] for dependency in library["dependencies"]}
    assert needed <= {pin.partition("==")[0] for pin in pins}
