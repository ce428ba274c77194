"""The server's OpenAPI document, and a page of it that loads nothing from anywhere."""

import json
from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple

import msgspec

from upsolve import __version__
from upsolve.engine.api.server.admission import BUSY

_REFUSALS = {
    "401": "The token is missing or wrong.",
    "403": "The request came from a web page.",
    "413": "The body is too large.",
    "422": "The body is wrong. `detail` names the field.",
    str(BUSY): "The server is busy. Try again.",
}
_GETS = {"/v1/ping": 'Answers "pong".', "/metrics": "Prometheus metrics."}


class Post(NamedTuple):
    path: str
    summary: str
    request: type[Any]
    response: type[Any]


def document(posts: Sequence[Post]) -> dict[str, Any]:
    kinds = [kind for post in posts for kind in (post.request, post.response)]
    schemas, components = msgspec.json.schema_components(
        kinds, ref_template="#/components/schemas/{name}"
    )
    content = {
        kind: {"content": {"application/json": {"schema": schema}}}
        for kind, schema in zip(kinds, schemas, strict=True)
    }
    paths: dict[str, Any] = {}
    for post in posts:
        responses = {"200": {"description": "The result.", **content[post.response]}}
        responses |= {status: {"description": text} for status, text in _REFUSALS.items()}
        body = {"required": True, **content[post.request]}
        paths[post.path] = {
            "post": {"summary": post.summary, "requestBody": body, "responses": responses}
        }
    for path, summary in _GETS.items():
        paths[path] = {"get": {"summary": summary, "responses": {"200": {"description": summary}}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "upsolve", "version": __version__},
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{}, {"token": []}],
    }


def page(api: dict[str, Any]) -> str:
    parts = [
        "<!doctype html><meta charset=utf-8><title>upsolve</title><style>"
        "body{font-family:sans-serif;max-width:50em;margin:auto}"
        "td,th{text-align:left;padding-right:2em}</style>"
        f"<h1>upsolve {__version__}</h1><p><a href=openapi.json>openapi.json</a>"
    ]
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            parts.append(f"<h2>{method.upper()} {path}</h2><p>{escape(operation['summary'])}")
            if body := operation.get("requestBody"):
                request, response = (
                    _type(side["content"]["application/json"]["schema"])
                    for side in (body, operation["responses"]["200"])
                )
                parts.append(f" It takes a {request}, and returns a {response}.")
    parts.append("<h2>Refusals</h2>")
    parts += [f"<p><b>{status}</b> {escape(text)}" for status, text in _REFUSALS.items()]
    for name, schema in api["components"]["schemas"].items():
        parts.append(f"<h2 id={name}>{name}</h2>")
        if "properties" not in schema:
            parts.append(f"<p>{_type(schema)}")
            continue
        parts.append("<table><tr><th>field<th>type<th>default")
        for key, field in schema["properties"].items():
            default = escape(json.dumps(field["default"])) if "default" in field else ""
            parts.append(f"<tr><td><code>{key}</code><td>{_type(field)}<td>{default}")
        parts.append("</table>")
    return "".join(parts)


def _type(schema: dict[str, Any]) -> str:
    if name := schema.get("$ref", "").rpartition("/")[2]:
        return f"<a href=#{name}>{name}</a>"
    choices = map(_type, schema["anyOf"]) if "anyOf" in schema else schema.get("enum", ())
    return " | ".join(choices) or str(schema.get("type", "any"))
