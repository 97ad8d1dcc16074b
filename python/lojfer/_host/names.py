"""Python objects as configs name them."""

import ast
import pkgutil
from collections.abc import Mapping
from typing import Any

# The prefix of an object that was passed to `lojfer.train`, and so cannot be imported.
GIVEN = "<given>:"


def given_name(thing: object) -> str:
    """What a run's config calls an object that was passed to `lojfer.train`."""
    return GIVEN + str(getattr(thing, "__name__", type(thing).__name__))


def resolve(key: str, name: str, given: Mapping[str, Any]) -> Any:
    """The object that `name`, the value of `key`, stands for. Arguments after it are ignored here."""
    if name.startswith(GIVEN):
        if key not in given:
            raise ValueError(f"{name.removeprefix(GIVEN)} was given to `lojfer.train`; resume the run by the same call")
        return given[key]
    path = name.partition("(")[0].strip()
    if ":" not in path:
        raise ValueError(f"write it as module:name, such as my_net:MyNet, not as {name!r}")
    return pkgutil.resolve_name(path)


def build(key: str, name: str, given: Mapping[str, Any]) -> Any:
    """The given object, or what the named class or function makes of the literal arguments after its name."""
    maker = resolve(key, name, given)
    if name.startswith(GIVEN):
        return maker
    _, bracket, arguments = name.partition("(")
    call = ast.parse(f"make({arguments}" if bracket else "make()", mode="eval").body
    if not isinstance(call, ast.Call):
        raise TypeError(f"nothing may follow the arguments in {name!r}")
    keywords = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
    return maker(*map(ast.literal_eval, call.args), **keywords)


def function(key: str, name: str, given: Mapping[str, Any]) -> Any:
    """The named function, or None for an empty name. With arguments, the name is of what makes the function."""
    if not name:
        return None
    found = build(key, name, given) if "(" in name else resolve(key, name, given)
    if not callable(found):
        raise TypeError(f"{name} cannot be called")
    return found
