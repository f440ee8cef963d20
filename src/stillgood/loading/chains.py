"""From `chain` to its target."""

from typing import Any

from msgspec import structs

from stillgood.core.errors import SuiteError, Where, errors_at
from stillgood.loading.suite_keys import SuiteKeys
from stillgood.loading.targets import Context, as_spec, kind_of, read_target, with_model_id
from stillgood.store.yaml_tree import place
from stillgood.targets.chain.links import Link
from stillgood.targets.chain.target import ChainTarget, refuse_calls

_RESERVED = ("expected", "contract", "tools", "tool_names")


def read_chain(suite: SuiteKeys, written: Any, where: Where, context: Context) -> ChainTarget:
    """The suite's `model`, which `--model` replaces, serves the steps that name none."""
    kind_of(suite, written, where)
    where = place(written, "chain", where)
    with errors_at(where):
        return _chain(suite, written["chain"], where, context)


def _chain(suite: SuiteKeys, written: Any, where: Where, context: Context) -> ChainTarget:
    if not suite.chain:
        raise SuiteError("the chain is empty. Add steps, each with a `name` and a `prompt`.", where)
    refuse_calls(context.checks)
    default = as_spec(suite.model)
    default = with_model_id(default, context.model_id) if context.model_id else default
    links: list[Link] = []
    for index, step in enumerate(suite.chain):
        here = place(written, index, where)
        if not step.name.isidentifier() or step.name in _RESERVED:
            raise SuiteError(f"a template could not name a step `{step.name}`. Use one like `draft_1`.", here)
        if any(link.name == step.name for link in links):
            raise SuiteError(f"two steps are named `{step.name}`. Give each its own name.", here)
        own = structs.replace(context, checks=step.checks, model_id=None, default_model=default)
        links.append(Link(step.name, read_target(step, written[index], here, own), step.checks))
    chain = ChainTarget(links)
    if context.model_id and not any(default and model.spec.id == default.id for model in chain.models):
        raise SuiteError("--model replaces the suite's `model`, which no step of this chain uses.", where)
    return chain
