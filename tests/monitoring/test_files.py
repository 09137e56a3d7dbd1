import json
import subprocess
from pathlib import Path

import yaml

from deploy.monitoring import CHART_FOLDER, dashboard_files
from tests.programs import program

ROOT = Path(__file__).parents[2]
RULE_TESTS = ROOT / "deploy/monitoring/alerts_test.yaml"


def test_the_chart_has_what_the_generator_makes():
    shipped = {path.name: path.read_text() for path in CHART_FOLDER.glob("*.json")}
    assert shipped == dashboard_files(), "run `python -m deploy.monitoring`"


def test_panels_fill_their_rows_without_overlap():
    for text in dashboard_files().values():
        panels = json.loads(text)["panels"]
        assert len({panel["id"] for panel in panels}) == len(panels)
        cells = [
            (x, y)
            for place in (panel["gridPos"] for panel in panels)
            for x in range(place["x"], place["x"] + place["w"])
            for y in range(place["y"], place["y"] + place["h"])
        ]
        assert sorted(cells) == [(x, y) for x in range(24) for y in range(len(cells) // 24)]


def test_each_alert_fires_when_it_should_and_only_then():
    result = subprocess.run(
        [program("promtool", "prometheus"), "test", "rules", RULE_TESTS], capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    for group in yaml.safe_load((CHART_FOLDER / "alerts.yaml").read_text())["groups"]:
        for rule in group["rules"]:
            assert f'alertname="{rule["alert"]}"' in RULE_TESTS.read_text()
            assert f"`{rule['alert']}`" in (ROOT / "docs/reference/services.md").read_text()
