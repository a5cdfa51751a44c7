"""Evaluates expression nodes."""

import ast
from collections.abc import Callable, Iterator
from typing import Any

from rewardsmith.rewards.program.arithmetic import unary
from rewardsmith.rewards.program.builtin_functions import BUILTINS
from rewardsmith.rewards.program.conditions import both, negate, without
from rewardsmith.rewards.program.containers import make_set, set_entry, update
from rewardsmith.rewards.program.faults import Fault
from rewardsmith.rewards.program.indexing import get_item, set_item
from rewardsmith.rewards.program.library import attribute, unknown_name
from rewardsmith.rewards.program.operators import binary, comparison
from rewardsmith.rewards.program.paths import UNREACHED, call, join, spread, truth, under
from rewardsmith.rewards.program.scope import Scope, assigned_names, parameter_names
from rewardsmith.rewards.program.sequences import fixed_items, iterate, unpack
from rewardsmith.rewards.program.state import (
    ALWAYS,
    MAX_CALL_DEPTH,
    NEVER,
    Condition,
    current,
    failure,
    limit_length,
    refusal,
    spend_steps,
)
from rewardsmith.rewards.program.values import Array, Case, Function, Mapping, Sequence, Stream, Value

SYMBOLS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"},
    **{ast.MatMult: "@", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<", ast.RShift: ">>"},
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
    **{ast.In: "in", ast.NotIn: "not in", ast.Is: "is", ast.IsNot: "is not"},
    **{ast.USub: "-", ast.UAdd: "+", ast.Invert: "~"},
}


def evaluate(node: ast.expr, scope: Scope) -> Value:
    trace = current()
    line, trace.line = trace.line, node.lineno
    spend_steps()
    value = EXPRESSIONS[type(node)](node, scope)
    trace.line = line
    return value


def test(node: ast.expr, scope: Scope) -> Condition:
    """`bool(node)`. Unlike `evaluate`, it need not merge the operands of `and` and `or`."""
    if not isinstance(node, ast.BoolOp):
        return truth(evaluate(node, scope))
    conjunction, going = isinstance(node.op, ast.And), ALWAYS
    for operand in node.values:
        holds = under(going, test, operand, scope)
        going = NEVER if holds is UNREACHED else both(going, holds) if conjunction else without(going, holds)
        if going == NEVER:
            break
    return going if conjunction else negate(going)


def _boolean_operation(node: ast.BoolOp, scope: Scope) -> Value:
    going = ALWAYS
    cases: list[Case] = []
    for operand in node.values[:-1]:
        value = under(going, evaluate, operand, scope)
        holds = UNREACHED if value is UNREACHED else under(going, truth, value)
        if holds is UNREACHED:
            return join(cases)
        stops = negate(holds) if isinstance(node.op, ast.And) else holds
        cases.append((both(going, stops), value if stops != NEVER else UNREACHED))
        going = without(going, stops)
    return join([*cases, (going, under(going, evaluate, node.values[-1], scope))])


def _compare(node: ast.Compare, scope: Scope) -> Value:
    def link(left: Value, position: int) -> Value:
        right = evaluate(node.comparators[position], scope)
        result = comparison(SYMBOLS[type(node.ops[position])], left, right)
        if position + 1 == len(node.ops):
            return result
        holds = truth(result)
        return _either_way(holds, lambda: link(right, position + 1), lambda: result)

    return link(evaluate(node.left, scope), 0)


def _either_way(holds: Condition, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
    return join([(holds, under(holds, then)), (negate(holds), under(negate(holds), otherwise))])


def _unary(node: ast.UnaryOp, scope: Scope) -> Value:
    if isinstance(node.op, ast.Not):
        return Array.of_condition(negate(test(node.operand, scope)))
    return spread(lambda value: unary(SYMBOLS[type(node.op)], value), evaluate(node.operand, scope))


def _items(nodes: list[ast.expr], scope: Scope) -> list[Case]:
    cases: list[Case] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            cases.extend(iterate(evaluate(node.value, scope)))
        else:
            cases.append((ALWAYS, evaluate(node, scope)))
    return cases


def _dict(node: ast.Dict, scope: Scope) -> Mapping:
    result = Mapping()
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            spread(lambda other: update(result, other), evaluate(value, scope))
        else:
            set_entry(result, evaluate(key, scope), evaluate(value, scope))
    return result


def _call(node: ast.Call, scope: Scope) -> Value:
    function = evaluate(node.func, scope)
    arguments = fixed_items(Sequence(tuple, _items(node.args, scope)))
    keywords = {keyword.arg or "": evaluate(keyword.value, scope) for keyword in node.keywords}
    return call(function, *arguments, **keywords)


def _slice(node: ast.Slice, scope: Scope) -> Value:
    parts = [None if part is None else evaluate(part, scope) for part in (node.lower, node.upper, node.step)]
    return spread(slice, *parts)


def _text(node: ast.JoinedStr, scope: Scope) -> Value:
    def concatenate(*parts: Value) -> str:
        texts = [BUILTINS["str"](part) for part in parts]
        limit_length(sum(map(len, texts)))
        return "".join(texts)

    parts = [part.value if isinstance(part, ast.FormattedValue) else part for part in node.values]
    return spread(concatenate, *(evaluate(part, scope) for part in parts))


def _named(node: ast.NamedExpr, scope: Scope) -> Value:
    value = evaluate(node.value, scope)
    scope.assign(node.target.id, value)
    return value


def assign(target: ast.expr, value: Value, scope: Scope) -> None:
    spend_steps()
    if isinstance(target, ast.Name):
        scope.assign(target.id, value)
    elif isinstance(target, ast.Subscript):
        store_item(evaluate(target.value, scope), evaluate(target.slice, scope), value)
    elif isinstance(target, ast.Tuple | ast.List):
        for part, item in zip(target.elts, _unpack(target.elts, value), strict=True):
            assign(part.value if isinstance(part, ast.Starred) else part, item, scope)


def store_item(container: Value, index: Value, value: Value) -> None:
    spread(lambda target, place: set_item(target, place, value), container, index)


def _unpack(targets: list[ast.expr], value: Value) -> list[Value]:
    star = next((place for place, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
    if star is None:
        return unpack(value, len(targets))
    items = fixed_items(value)
    end = star + len(items) - len(targets) + 1
    if end < star:
        raise failure(Fault.LENGTH, f"cannot unpack {len(items)} values into {len(targets) - 1} names or more")
    return [*items[:star], Sequence.of(list, items[star:end]), *items[end:]]


def _generate(node: Any, scope: Scope) -> Stream:
    clauses: list[ast.comprehension] = node.generators
    inner = Scope(assigned_names(clause.target for clause in clauses), scope)

    def element() -> Value:
        if isinstance(node, ast.DictComp):
            return Sequence.of(tuple, [evaluate(node.key, inner), evaluate(node.value, inner)])
        return evaluate(node.elt, inner)

    def admit(clause: ast.comprehension, item: Value) -> Condition:
        assign(clause.target, item, inner)
        return test(ast.BoolOp(ast.And(), clause.ifs), inner)

    def loop(depth: int, iterable: Value, reached: Condition) -> Iterator[Case]:
        items = iterate(iterable)
        while (case := under(reached, next, items, None)) not in (None, UNREACHED):
            present = both(reached, case[0])
            passes = under(present, admit, clauses[depth], case[1])
            present = NEVER if passes is UNREACHED else both(present, passes)
            last = depth + 1 == len(clauses)
            value = under(present, element) if last else under(present, evaluate, clauses[depth + 1].iter, inner)
            if value is not UNREACHED:
                yield from [(present, value)] if last else loop(depth + 1, value, present)

    outermost = evaluate(clauses[0].iter, scope)
    return Stream(lambda: loop(0, outermost, ALWAYS))


def make_function(node: ast.FunctionDef | ast.Lambda, scope: Scope, run: Callable[[Scope], Value]) -> Function:
    """A function that runs `run` in a new scope holding its arguments."""
    signature, name = node.args, node.name if isinstance(node, ast.FunctionDef) else "lambda"
    positional = [each.arg for each in (*signature.posonlyargs, *signature.args)]
    named = [*positional, *(each.arg for each in signature.kwonlyargs)]
    spend_steps(len(named) // 4)
    defaults = {parameter: evaluate(default, scope) for parameter, default in default_nodes(signature).items()}

    def invoke(*arguments: Value, **keywords: Value) -> Value:
        bound, extra = dict(zip(positional, arguments, strict=False)), Mapping()
        if signature.vararg:
            bound[signature.vararg.arg] = Sequence.of(tuple, arguments[len(positional) :])
        elif len(arguments) > len(positional):
            raise refusal(f"{name} takes {len(positional)} positional arguments, but got {len(arguments)}")
        for keyword, value in keywords.items():
            if keyword in bound:
                raise refusal(f"{name} got two values for {keyword!r}")
            spend_steps(len(named) // 64)
            if keyword in named:
                bound[keyword] = value
            elif signature.kwarg:
                set_entry(extra, keyword, value)
            else:
                raise refusal(unknown_name(f"parameter of {name}", keyword, named))
        bound = {**defaults, **bound, **({signature.kwarg.arg: extra} if signature.kwarg else {})}
        if missing := [parameter for parameter in named if parameter not in bound]:
            raise refusal(f"{name} got no value for {missing[0]!r}")
        calls = current().calls
        if node in calls:
            raise refusal(f"{name} calls itself, and recursion is not supported; use a for loop")
        if len(calls) >= MAX_CALL_DEPTH:
            raise refusal(f"calls are nested more than {MAX_CALL_DEPTH} deep; merge some of the functions")
        inner = Scope(local_names, scope)
        for parameter, value in bound.items():
            inner.define(parameter, value)
        spend_steps(len(bound) + 2)
        calls.append(node)
        try:
            return run(inner)
        finally:
            calls.pop()

    local_names = _local_names(node)
    return Function(name, invoke, takes_choices=True)


def _local_names(node: ast.FunctionDef | ast.Lambda) -> list[str]:
    names = current().local_names
    if node not in names:
        body = node.body if isinstance(node.body, list) else [node.body]
        names[node] = list({*parameter_names(node.args), *assigned_names(body)})
    return names[node]


def default_nodes(signature: ast.arguments) -> dict[str, ast.expr]:
    positional = [*signature.posonlyargs, *signature.args]
    pairs = [
        *zip(positional[len(positional) - len(signature.defaults) :], signature.defaults, strict=True),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    ]
    return {parameter.arg: default for parameter, default in pairs if default is not None}


EXPRESSIONS: dict[type, Callable[[Any, Scope], Value]] = {
    ast.Attribute: lambda node, scope: spread(lambda value: attribute(value, node.attr), evaluate(node.value, scope)),
    ast.BinOp: lambda node, scope: binary(
        SYMBOLS[type(node.op)], evaluate(node.left, scope), evaluate(node.right, scope)
    ),
    ast.BoolOp: _boolean_operation,
    ast.Call: _call,
    ast.Compare: _compare,
    ast.Constant: lambda node, scope: node.value,
    ast.Dict: _dict,
    ast.DictComp: lambda node, scope: BUILTINS["dict"](_generate(node, scope)),
    ast.GeneratorExp: _generate,
    ast.IfExp: lambda node, scope: _either_way(
        test(node.test, scope), lambda: evaluate(node.body, scope), lambda: evaluate(node.orelse, scope)
    ),
    ast.JoinedStr: _text,
    ast.Lambda: lambda node, scope: make_function(node, scope, lambda inner: evaluate(node.body, inner)),
    ast.List: lambda node, scope: Sequence(list, _items(node.elts, scope)),
    ast.ListComp: lambda node, scope: Sequence(list, iterate(_generate(node, scope))),
    ast.Name: lambda node, scope: scope.read(node.id),
    ast.NamedExpr: _named,
    ast.Set: lambda node, scope: make_set(Sequence(list, _items(node.elts, scope))),
    ast.SetComp: lambda node, scope: make_set(_generate(node, scope)),
    ast.Slice: _slice,
    ast.Subscript: lambda node, scope: spread(get_item, evaluate(node.value, scope), evaluate(node.slice, scope)),
    ast.Tuple: lambda node, scope: Sequence(tuple, _items(node.elts, scope)),
    ast.UnaryOp: _unary,
}
