"""Python objects as configs name them."""

import ast
import functools
import inspect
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


def _arguments(name: str) -> tuple[list[Any], dict[str, Any]]:
    """The literals in the brackets after a name."""
    _, bracket, arguments = name.partition("(")
    call = ast.parse(f"make({arguments}" if bracket else "make()", mode="eval").body
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise TypeError(f"nothing may follow the arguments in {name!r}")
    keywords = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
    return list(map(ast.literal_eval, call.args)), keywords


def _accepts(function: Any, *arguments: Any, **keywords: Any) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except (TypeError, ValueError):
        return False
    return True


def build(key: str, name: str, given: Mapping[str, Any], **offered: Any) -> Any:
    """The given object, or what the named class or function makes of the literal arguments after its name.

    It also gets those of the `offered` keywords that it takes.
    """
    maker = resolve(key, name, given)
    if name.startswith(GIVEN):
        return maker
    arguments, keywords = _arguments(name)
    taken = {word: value for word, value in offered.items() if word not in keywords}
    taken = {word: value for word, value in taken.items() if _accepts(maker, *arguments, **keywords, **{word: value})}
    return maker(*arguments, **taken, **keywords)


def function(key: str, name: str, given: Mapping[str, Any]) -> Any:
    """The named function, or None for an empty name.

    Arguments after the name go to each call. If they are all that it needs, they go to it once, to make the function.
    """
    if not name:
        return None
    found = resolve(key, name, given)
    if "(" in name and not name.startswith(GIVEN):
        arguments, keywords = _arguments(name)
        if arguments or inspect.isclass(found) or _accepts(found, **keywords):
            found = found(*arguments, **keywords)
        else:
            inspect.signature(found).bind_partial(**keywords)
            found = functools.partial(found, **keywords)
    if not callable(found):
        raise TypeError(f"{name} cannot be called")
    return found
