"""Runs statement nodes. A statement that leaves the block narrows the active condition for those after it."""

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from rewardsmith.rewards.program.conditions import any_of, both, either, given, negate, without
from rewardsmith.rewards.program.expressions import SYMBOLS, assign, evaluate, make_function, store_item, test
from rewardsmith.rewards.program.faults import Failure, Fault
from rewardsmith.rewards.program.indexing import get_item
from rewardsmith.rewards.program.library import NAMESPACES
from rewardsmith.rewards.program.operators import augmented, binary
from rewardsmith.rewards.program.paths import fault_if, join, record, spread
from rewardsmith.rewards.program.scope import Scope
from rewardsmith.rewards.program.sequences import iterate
from rewardsmith.rewards.program.state import (
    ALWAYS,
    NEVER,
    Condition,
    current,
    failure,
    limit_length,
    refusal,
    spend_steps,
)
from rewardsmith.rewards.program.values import Array, Case, Namespace, Ragged, Value


@dataclass
class Frame:
    """One call of a function, and the conditions under which its paths have left early."""

    scope: Scope
    returns: list[Case] = field(default_factory=list)
    breaks: list[Condition] = field(default_factory=list)
    continues: list[Condition] = field(default_factory=list)


def run_block(statements: list[ast.stmt], frame: Frame) -> None:
    trace = current()
    for statement in statements:
        if trace.active == NEVER:
            return
        trace.line, before = statement.lineno, trace.active
        spend_steps()
        try:
            STATEMENTS[type(statement)](statement, frame)
        except Failure as error:
            trace.active = before
            record(error)
            trace.active = NEVER


def _run_function(node: ast.FunctionDef, scope: Scope) -> Value:
    trace, frame = current(), Frame(scope)
    before, line = trace.active, trace.line
    try:
        run_block(node.body, frame)
        if trace.active != NEVER:
            frame.returns.append((trace.active, None))
    finally:
        trace.active = before
    result = join((given(guard, before), value) for guard, value in frame.returns)
    trace.line = line
    return result


def _if(node: ast.If, frame: Frame) -> None:
    trace = current()
    before, holds = trace.active, test(node.test, frame.scope)
    starts, ends = [both(before, holds), without(before, holds)], []
    for start, block in zip(starts, (node.body, node.orelse), strict=True):
        trace.active = start
        run_block(block, frame)
        ends.append(trace.active)
    trace.active = before if ends == starts else either(*ends)


def _loop(node: ast.For | ast.While, frame: Frame, rounds: Iterable[Case]) -> None:
    trace = current()
    before, first_return, outer = trace.active, len(frame.returns), (frame.breaks, frame.continues)
    frame.breaks = []
    try:
        for present, item in rounds:
            running, breaks, returns = trace.active, len(frame.breaks), len(frame.returns)
            trace.active, frame.continues = both(running, present), []
            if isinstance(node, ast.For) and trace.active != NEVER:
                _bind(node.target, item, frame)
            run_block(node.body, frame)
            if present == ALWAYS and trace.active == NEVER and not frame.continues:
                break
            trace.active = _excluding(running, [*frame.breaks[breaks:], *_guards(frame.returns[returns:])])
            trace.line = node.lineno
            if trace.active == NEVER:
                break
        breaks_taken = frame.breaks
    finally:
        frame.breaks, frame.continues = outer
    finished = trace.active
    run_block(node.orelse, frame)
    if breaks_taken and trace.active == finished != NEVER:
        trace.active = _excluding(before, _guards(frame.returns[first_return:]))
    else:
        trace.active = either(trace.active, any_of(breaks_taken))


def _bind(target: ast.expr, item: Value, frame: Frame) -> None:
    try:
        assign(target, item, frame.scope)
    except Failure as error:
        record(error)
        current().active = NEVER


def _guards(cases: list[Case]) -> list[Condition]:
    return [guard for guard, _ in cases]


def _excluding(condition: Condition, exits: list[Condition]) -> Condition:
    for taken in exits:
        condition = without(condition, taken)
    return condition


def _while(node: ast.While, frame: Frame) -> None:
    def rounds() -> Iterator[Case]:
        done = 0
        while (holds := test(node.test, frame.scope)) == ALWAYS:
            done += 1
            limit_length(done)
            yield ALWAYS, None
        if holds != NEVER:
            raise refusal(
                "this while loop's length depends on the data; use `for _ in range(limit)` with `break`, "
                "or a formula (to wrap an angle: (angle + np.pi) % (2 * np.pi) - np.pi)"
            )

    _loop(node, frame, rounds())


def _leave(exits: list[Condition]) -> None:
    trace = current()
    exits.append(trace.active)
    trace.active = NEVER


def _return(node: ast.Return, frame: Frame) -> None:
    trace = current()
    value = None if node.value is None else evaluate(node.value, frame.scope)
    frame.returns.append((trace.active, value))
    trace.active = NEVER


def _assign(node: ast.Assign, frame: Frame) -> None:
    value = evaluate(node.value, frame.scope)
    for target in node.targets:
        assign(target, value, frame.scope)


def _augment(node: ast.AugAssign, frame: Frame) -> None:
    scope, symbol = frame.scope, SYMBOLS[type(node.op)]
    if isinstance(node.target, ast.Name):
        old = scope.read(node.target.id)
        scope.assign(node.target.id, spread(lambda *pair: augmented(symbol, *pair), old, evaluate(node.value, scope)))
    elif isinstance(node.target, ast.Subscript):
        container, index = evaluate(node.target.value, scope), evaluate(node.target.slice, scope)
        old, operand = spread(get_item, container, index), evaluate(node.value, scope)
        # `values[mask] += 1` works on a copy, which the assignment then writes back.
        operate = binary if isinstance(old, Ragged) and isinstance(container, Array) else augmented
        store_item(container, index, spread(lambda *pair: operate(symbol, *pair), old, operand))


def _raise(node: ast.Raise, frame: Frame) -> None:
    raise failure(Fault.RAISED, "the program raises an exception for every input; return a number")


def _import(node: ast.Import, frame: Frame) -> None:
    spend_steps(len(node.names))
    for alias in node.names:
        root = alias.name.partition(".")[0]
        if (name := alias.name if alias.asname else root) in NAMESPACES:
            frame.scope.assign(alias.asname or root, Namespace(name))


def _import_from(node: ast.ImportFrom, frame: Frame) -> None:
    spend_steps(len(node.names))
    if node.module in NAMESPACES:
        for alias in node.names:
            frame.scope.assign(alias.asname or alias.name, NAMESPACES[node.module][alias.name])


def _define(node: ast.FunctionDef, frame: Frame) -> None:
    frame.scope.assign(node.name, make_function(node, frame.scope, lambda scope: _run_function(node, scope)))


STATEMENTS: dict[type, Callable[[Any, Frame], Any]] = {
    ast.Assert: lambda node, frame: fault_if(negate(test(node.test, frame.scope)), Fault.ASSERTION),
    ast.Assign: _assign,
    ast.AugAssign: _augment,
    ast.Break: lambda node, frame: _leave(frame.breaks),
    ast.Continue: lambda node, frame: _leave(frame.continues),
    ast.Expr: lambda node, frame: evaluate(node.value, frame.scope),
    ast.For: lambda node, frame: _loop(node, frame, iterate(evaluate(node.iter, frame.scope))),
    ast.FunctionDef: _define,
    ast.If: _if,
    ast.Import: _import,
    ast.ImportFrom: _import_from,
    ast.Pass: lambda node, frame: None,
    ast.Raise: _raise,
    ast.Return: _return,
    ast.While: _while,
}
