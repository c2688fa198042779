"""Names a network's weights by the attributes that lead to them, as in `trunks.0.torso.first.bias`.

Keras's own names count the layers that a process has made, so they differ between processes.
"""

import functools
import re
from collections.abc import Iterator, Mapping
from typing import Any

import keras


def weight_names(network: keras.Layer) -> dict[int, str]:
    """By the `id` of each variable."""
    names: dict[int, str] = {}

    def visit(layer: keras.Layer, prefix: str) -> None:
        own = [*layer._trainable_variables, *layer._non_trainable_variables]
        labels = {
            id(part): f"{number}"
            for parts in (own, layer._layers)
            for number, part in enumerate(parts)
        }
        if type(layer).__module__.startswith("keras."):  # whose attributes may change
            labels |= {id(variable): variable.name for variable in own}
        else:
            attributes = {k: v for k, v in vars(layer).items() if not _is_bookkeeping(k)}
            labels |= {id(part): label for label, part in reversed([*_parts(attributes)])}
        for variable in own:
            names.setdefault(id(variable), prefix + labels[id(variable)])
        for inner in layer._layers:
            visit(inner, f"{prefix}{labels[id(inner)]}.")

    visit(network, "")
    return names


def _parts(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    if isinstance(value, keras.Layer | keras.Variable):
        yield ".".join(path), value
    elif isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _parts(item, (*path, re.sub(r"\W", "_", str(key), flags=re.ASCII)))


@functools.cache
def _is_bookkeeping(attribute: str) -> bool:
    return attribute.startswith("_self_") or attribute in vars(keras.Layer(name="bare"))
