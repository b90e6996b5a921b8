"""What the figures are made into. Nothing here depends on a time."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest


def test_the_json_has_ratios_and_verdicts_that_follow_from_its_figures(program, tmp_path):
    file = tmp_path / "figures.json"
    program("ingot-bench", "--benchmark_filter=^cpu/(scaling/traced|streaming/sax)", "--json", file)
    report = json.loads(file.read_text())
    assert report["failures"] == []
    streaming, scaling = report["tables"]
    [speed] = streaming["figures"]
    assert speed["ratio"] == pytest.approx(speed["reference"] / speed["ingot"])
    assert speed["met"] == (speed["ratio"] >= 0.9)
    assert [cost["unit"] for cost in scaling["figures"]] == ["ms", "MiB"]
    for cost in scaling["figures"]:
        assert cost["ratio"] == pytest.approx(cost["ingot"] / cost["reference"])
        assert cost["met"] == (cost["ratio"] <= 10)


def test_the_chart_has_every_speed_and_keeps_names_as_text(root, tmp_path):
    pytest.importorskip("matplotlib")
    hardware = "<CPU> & $x^2$"
    table = {"id": "cpu/kernels", "hardware": hardware, "reference": "PoCL", "ratio_is": "speed"}
    figures = [{"name": "fast", "ratio": 2.5, "met": True}, {"name": "slow", "ratio": 0.5}]
    cost = {**table, "id": "cpu/dispatch", "ratio_is": "cost", "figures": [{"name": "launch"}]}
    (tmp_path / "a.json").write_text(json.dumps({"tables": [{**table, "figures": figures}, cost]}))
    command = [sys.executable, root / "bench/chart.py", "a.json", "--output", "a.svg"]
    subprocess.run(command, cwd=tmp_path, check=True)
    texts = set(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert {hardware, "fast", "2.50x", "slow", "0.50x"} <= texts
    assert "launch" not in texts
