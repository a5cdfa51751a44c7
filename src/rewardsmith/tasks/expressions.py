"""The signals, events and measures that a `task.toml` defines."""

import graphlib
import keyword
from dataclasses import replace
from weakref import WeakKeyDictionary

from rewardsmith.core.errors import RewardError, TaskError, unknown
from rewardsmith.core.task_spec import Definition, TaskSpec
from rewardsmith.core.transition import Tree
from rewardsmith.rewards.program import Budget, Expression, parse_expression
from rewardsmith.rewards.shaping import History
from rewardsmith.rewards.signals import LAST_ACTION, PREVIOUS, STATE_NAMES, STEP_NAMES, Quantity, Scope, Vocabulary
from rewardsmith.tasks.task import Measure, Task

RESERVED = {*STATE_NAMES, *STEP_NAMES, *History._fields, LAST_ACTION, "np", "math"}
MOST_DEFINITIONS = 1000
LONGEST_CHAIN = 32

# The expressions of one moment are compiled together, so the limits on a program are for all of them.
_BUDGETS: WeakKeyDictionary[Scope, Budget] = WeakKeyDictionary()


def extend(base: Vocabulary, spec: TaskSpec) -> Vocabulary:
    """`base` with the signals and events of `spec`. These may use each other, in any order."""
    spec = spec.expanded()
    signals, events = dict(base.signals), dict(base.events)
    own = spec.model_dump_json(include={"signals", "events"})
    vocabulary = Vocabulary(base.key + own, signals, events)
    definitions = spec.signals | spec.events
    if len(definitions) > MOST_DEFINITIONS:
        raise TaskError(f"the task has more than {MOST_DEFINITIONS:,} signals and events; join some into arrays")
    origins = {name: f"{'signal' if name in spec.signals else 'event'} {name!r}" for name in definitions}
    for name, origin in origins.items():
        if name in RESERVED or base.find(name) or (name in spec.signals and name in spec.events):
            raise TaskError(f"{origin}: that name is taken; choose another")
        if name in spec.signals and (not name.isidentifier() or keyword.iskeyword(name)):
            raise TaskError(f"{origin}: a program takes it as a parameter, so its name must be a Python name")
    expressions = {name: _parse(definition, origins[name]) for name, definition in definitions.items()}
    needs = {
        name: {used if used in definitions else used.removeprefix(PREVIOUS) for used in expression.names}
        for name, expression in expressions.items()
    }
    try:
        order = [name for name in graphlib.TopologicalSorter(needs).static_order() if name in definitions]
    except graphlib.CycleError as error:
        raise TaskError(f"these definitions go round in a circle: {' -> '.join(error.args[1])}") from error
    depths: dict[str, int] = {}
    for name in order:
        depths[name] = 1 + max((depths.get(used, 0) for used in needs[name]), default=0)
        if depths[name] > LONGEST_CHAIN:
            raise TaskError(f"the task's {origins[name]} builds on a chain of more than {LONGEST_CHAIN} definitions")
        quantity = _quantity(definitions[name], expressions[name], origins[name], vocabulary)
        (signals if name in spec.signals else events)[name] = quantity
    return replace(
        vocabulary,
        signals={name: signals[name] for name in [*base.signals, *spec.signals]},
        events={name: events[name] for name in [*base.events, *spec.events]},
    )


def with_recorded(task: Task, recorded: TaskSpec | None) -> Vocabulary:
    """The task's vocabulary with the definitions that a stored reward brings, so that it means what it did."""
    if recorded is None:
        return task.vocabulary
    for (name, attribute), key in zip(recorded.attributes.items(), recorded.attribute_keys, strict=True):
        if key not in task.spec.attribute_keys:
            raise RewardError(
                f"the reward's task reads an attribute that this task does not. Use a task.toml that has "
                f"{name} = {attribute.value!r} under [attributes]"
            )
    recorded, own = recorded.expanded(), task.spec.expanded().signals | task.spec.events
    for name, definition in (recorded.signals | recorded.events).items():
        if name in own and own[name].value != definition.value:
            raise RewardError(
                f"the reward defines {name!r} as {definition.value!r}, and the task as {own[name].value!r}. "
                "Make them agree, or delete the task that the reward's file records"
            )
    brought = {
        kind: {name: definition for name, definition in getattr(recorded, kind).items() if name not in own}
        for kind in ("signals", "events")
    }
    return extend(task.vocabulary, recorded.model_copy(update=brought)) if any(brought.values()) else task.vocabulary


def measures(spec: TaskSpec, vocabulary: Vocabulary) -> dict[str, Measure]:
    """The score, the progress and the preferred measure, where `spec` defines them."""
    found = {}
    for name, definition in (("score", spec.score), ("progress", spec.progress), ("prefer", spec.prefer)):
        if definition is not None:
            quantity = _quantity(definition, _parse(definition, name), name, vocabulary, LAST_ACTION)
            how = "whether this ever holds in" if definition.over == "any" else f"the {definition.over} value over"
            description = definition.description or f"{how} an episode: {definition.value}"
            found[name] = Measure(replace(quantity, description=description), definition.over)
    return found


def _parse(definition: Definition, origin: str) -> Expression:
    try:
        return parse_expression(definition.value)
    except RewardError as error:
        raise _blame(origin, error) from error


def _blame(origin: str, error: RewardError) -> TaskError:
    return TaskError(f"the task's {origin}: {str(error).removeprefix('line 1: ')}")


def _quantity(
    definition: Definition, expression: Expression, origin: str, vocabulary: Vocabulary, *also: str
) -> Quantity:
    known = [*vocabulary.step_names(), *also]
    if missing := sorted(expression.names - set(known)):
        raise TaskError(f"the task's {origin}: {unknown('name', missing[0], known)}")
    # Beside `next_obs`, `obs` can only mean the observation before the step, as it does in a program.
    renamed = {"obs": PREVIOUS + "obs"} if "next_obs" in expression.names else {}

    def compute(at: Scope) -> Tree:
        arguments = {name: at[renamed.get(name, name)] for name in sorted(expression.names)}
        try:
            value, fault = expression.run(arguments, _BUDGETS.setdefault(at, Budget()))
        except RewardError as error:
            raise _blame(origin, error) from error
        at.note(origin, fault)
        return value

    return Quantity(
        definition.description or definition.value,
        compute,
        of_state=expression.names <= set(vocabulary.state_names()),
        info_keys=vocabulary.info_keys(expression.names, expression.strings),
    )
