"""Which checks run, and in what order."""

from dataclasses import replace

from rewardsmith.rewards.audit import delays, failures, loops, opposition, sizes
from rewardsmith.rewards.audit.endings import Endings
from rewardsmith.rewards.audit.evidence import RANDOM, Evidence, Steps
from rewardsmith.rewards.audit.findings import Finding
from rewardsmith.rewards.audit.ledger import Ledger
from rewardsmith.rewards.interface import RewardFunction


def audit(function: RewardFunction, evidence: Evidence, gamma: float) -> list[Finding]:
    """What is wrong with `function` for a learner with discount `gamma`. A fatal finding comes alone.

    A fault in one of the task's own expressions is raised as a `TaskError`.
    """
    ledger = Ledger(function, Steps(evidence), gamma)
    if fatal := failures.fault(ledger) or failures.non_finite(ledger):
        return [fatal]
    findings = [sizes.constant(ledger), sizes.extreme(ledger)]
    # A potential changes no policy's rank, whatever it computes.
    if not ledger.is_potential:
        findings += [sizes.drowning(ledger), opposition.opposes_score(ledger)]
        if ledger.steps.ordinary.any():
            endings = Endings(ledger)
            findings += [check(ledger, endings) for check in (delays.living_bonus, delays.early_ending, loops.loop)]
    # The prompt that lists findings tells their origin from this.
    note = "" if evidence.origin == RANDOM else f" (Seen in {evidence.origin}.)"
    return [replace(finding, message=finding.message + note) for finding in findings if finding]
