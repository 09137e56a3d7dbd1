"""Writes the dashboards into the chart: python -m deploy.monitoring"""

from deploy.monitoring import CHART_FOLDER, dashboard_files

for name, text in dashboard_files().items():
    (CHART_FOLDER / name).write_text(text)
