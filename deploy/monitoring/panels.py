"""The parts that both dashboards are made of."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.models import common as looks
from grafana_foundation_sdk.models import dashboard as models

SOURCE = models.DataSourceRef(type_val="prometheus", uid="${datasource}")
#: Legends, and the query behind each.
Queries = Mapping[str, str]
Panel = stat.Panel | timeseries.Panel


def board(
    title: str, uid: str, variables: Mapping[str, str], rows: Mapping[str, Sequence[Panel]]
) -> dashboard.Dashboard:
    """`variables` gives each label to choose by, with the series whose values it offers."""
    result = (
        dashboard.Dashboard(title)
        .uid(uid)
        .tags(["pitviper"])
        .refresh("30s")
        .time("now-3h", "now")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .link(
            dashboard.DashboardLink("Pitviper")
            .type(models.DashboardLinkType.DASHBOARDS)
            .tags(["pitviper"])
            .keep_time(True)
        )
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
    )
    for label, series in variables.items():
        result.with_variable(
            dashboard.QueryVariable(label)
            .label(label.capitalize())
            .datasource(SOURCE)
            .query(f"label_values({series}, {label})")
            .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
            .multi(True)
            .include_all(True)
            # This also matches series without the label, as outside Kubernetes.
            .all_value(".*")
            .current(models.VariableOption(selected=True, text="All", value="$__all"))
        )
    numbers = iter(range(1, 1000))
    for name, panels in rows.items():
        result.with_row(dashboard.Row(name).id(next(numbers)))
        for panel in panels:
            result.with_panel(panel.id(next(numbers)))
    return result


def graph(
    title: str,
    about: str,
    unit: str,
    queries: Queries,
    width: int = 8,
    limit: float | None = None,
    stacked: bool = False,
) -> timeseries.Panel:
    """`limit` is drawn as a line."""
    panel = (
        timeseries.Panel()
        .title(title)
        .description(about)
        .datasource(SOURCE)
        .targets([query.range() for query in _targets(queries)])
        .unit(unit)
        .min(0)
        .span(width)
        .height(8)
        .show_points(looks.VisibilityMode.NEVER)
        .legend(
            common.VizLegendOptions()
            .show_legend(True)
            .display_mode(looks.LegendDisplayMode.LIST)
            .placement(looks.LegendPlacement.BOTTOM)
        )
        .tooltip(common.VizTooltipOptions().mode(looks.TooltipDisplayMode.MULTI).sort(looks.SortOrder.DESCENDING))
    )
    if stacked:
        panel.fill_opacity(30).stacking(common.StackingConfig().mode(looks.StackingMode.NORMAL).group("A"))
    if limit is not None:
        panel.thresholds(_steps("green", limit, "red")).thresholds_style(
            common.GraphThresholdsStyleConfig().mode(looks.GraphTresholdsStyleMode.DASHED)
        )
    return panel


def figure(
    title: str, about: str, unit: str, query: str, bad_from: float | None = None, good_from: float | None = None
) -> stat.Panel:
    """The value now: an instant query, so that a dead service shows no data and not its last figure."""
    if good_from is not None:
        steps = _steps("red", good_from, "green")
    else:
        steps = _steps("text") if bad_from is None else _steps("green", bad_from, "red")
    return (
        stat.Panel()
        .title(title)
        .description(about)
        .datasource(SOURCE)
        .targets([target.instant() for target in _targets({title: query})])
        .unit(unit)
        .span(4)
        .height(4)
        .graph_mode(looks.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(steps)
    )


def _targets(queries: Queries) -> list[prometheus.Dataquery]:
    return [
        prometheus.Dataquery().ref_id(letter).expr(query).legend_format(legend)
        for letter, (legend, query) in zip(ascii_uppercase, queries.items(), strict=False)
    ]


def _steps(colour: str, edge: float | None = None, above: str = "") -> dashboard.ThresholdsConfig:
    steps = [models.Threshold(color=colour), *([models.Threshold(value=edge, color=above)] if above else [])]
    return dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps)
