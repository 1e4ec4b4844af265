"""The alert rules and the dashboard, read by Prometheus's own tool."""

import json
import re
from pathlib import Path

import yaml
from prometheus_client.metrics import MetricWrapperBase

from tests.deploy.programs import CHART, of_kind, output, rendered
from voxgate.runtime import metrics

ALERTS = (CHART / "files/alerts.yaml").read_text()
DASHBOARD = (CHART / "files/dashboard.json").read_text()


def test_each_alert_fires_when_it_should_and_not_otherwise():
    output("promtool", "test", "rules", Path(__file__).with_name("alerts_test.yaml"))


def test_the_dashboards_queries_parse(tmp_path):
    queries = [target["expr"] for panel in json.loads(DASHBOARD)["panels"] for target in panel["targets"]]
    rules = [{"record": "panel", "expr": query.replace("$__rate_interval", "1m")} for query in queries]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))
    assert queries
    output("promtool", "check", "rules", tmp_path / "rules.yaml")


def test_the_dashboard_shows_every_metric_and_nothing_names_one_that_is_not_there():
    def named(text):
        return {re.sub("_(total|bucket)$", "", name) for name in re.findall(r"voxgate_\w+", text)}

    defined = {
        each.describe()[0].name for each in vars(metrics).values() if isinstance(each, MetricWrapperBase)
    }
    assert named(ALERTS) <= named(DASHBOARD) == defined


def test_the_chart_ships_both_unchanged():
    chart = rendered("--set", "monitoring.prometheusOperator=true,monitoring.grafanaDashboard=true")
    assert of_kind(chart, "PrometheusRule")["voxgate"]["spec"] == yaml.safe_load(ALERTS)
    assert of_kind(chart, "ConfigMap")["voxgate-dashboard"]["data"]["voxgate.json"] == DASHBOARD
