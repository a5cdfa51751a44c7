"""What a report says about the proxy."""

import math

from rewardsmith.preferences.refereeing import ProxyReferee
from rewardsmith.reporting.statistics import rank_correlation
from rewardsmith.reporting.summary import Table


def proxy_tables(referee: ProxyReferee) -> list[Table]:
    """How well the proxy agreed with the teacher and, for information only, with the task's score."""
    checker = referee.checker
    first, last = checker.first.record.figures, checker.proxy.record.figures
    rows = [["the labels given", str(first["labels"]), f"{first['held_out_accuracy']:.0%}", "held-out labels"]]
    for check in checker.checks:
        agreement = f"{check.accuracy:.0%}" if check.tested else ""
        rows.append(
            [check.name, str(check.labels), agreement, f"{check.tested} new labels, before it learnt from them"]
        )
    if checker.checks:
        rows.append(["all", str(last["labels"]), f"{last['held_out_accuracy']:.0%}", "held-out labels"])
    correlations = [
        [
            stage,
            str(len(scores)),
            "all level" if math.isnan(value := rank_correlation(*zip(*scores, strict=True))) else f"{value:.2f}",
        ]
        for stage, scores in referee.stages.items()
        if len(scores) > 2
    ]
    return [
        Table(title="The proxy against the teacher", columns=["Episodes", "Labels", "Agreement", "On"], rows=rows),
        Table(
            title="The proxy against the task's score, which took no part in the choice",
            columns=["Stage", "Candidates", "Rank correlation"],
            rows=correlations,
        ),
    ]
