"""Chat Completions, which nearly every server speaks, and its route for base models."""

from typing import Any

from upsolve.data.config import RunConfig
from upsolve.engine.models.base import ModelRequest
from upsolve.engine.models.chat_format import chat_messages, chat_tools, completion_prompt
from upsolve.engine.models.chat_stream import ChatStream
from upsolve.engine.models.providers import Endpoint
from upsolve.engine.models.translation import Translator


class ChatTranslator(Translator):
    def __init__(self, endpoint: Endpoint, config: RunConfig) -> None:
        super().__init__(endpoint, config)
        self.route = "/completions" if config.completions else "/chat/completions"

    def _fields(self, request: ModelRequest, stream: bool) -> dict[str, Any]:
        config, provider = self._config, self._endpoint.provider
        wants_usage = stream and provider.takes_stream_options
        fields = {
            "max_tokens" if config.completions else provider.token_limit: config.max_tokens,
            "reasoning_effort": config.reasoning_effort or None,
            "stop": config.stop[: provider.max_stops] or None,
            "stream_options": {"include_usage": True} if wants_usage else None,
            "tools": chat_tools(request.tools) or None,
        }
        if config.completions:
            return fields | {"prompt": completion_prompt(request.messages, config)}
        return fields | {"messages": chat_messages(request.messages, config)}

    def reader(self, request: ModelRequest) -> ChatStream:
        return ChatStream(request)
