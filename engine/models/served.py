"""A served model that is opened only if needed: a finished run takes no key and no client."""

from upsolve.data.runs import Plan, Reply, RunConfig
from upsolve.engine.models.base import FatalProviderError, Model, ModelRequest
from upsolve.engine.models.providers import Endpoint, NoKey, check_url, endpoint_for


class ServedModel:
    def __init__(self, settings: RunConfig, plan: Plan, api_key: str) -> None:
        self._settings, self._plan = settings, plan
        self._chat: Model | None = None
        self._endpoint: Endpoint | NoKey
        for replica in plan.replicas:
            check_url(replica)
        try:
            self._endpoint = endpoint_for(settings.model, plan.base_url, api_key)
        except NoKey as error:
            self._endpoint = error

    def require_key(self) -> None:
        if isinstance(self._endpoint, NoKey):
            raise self._endpoint

    def open(self) -> Model:
        self.require_key()
        if not self._chat:
            from upsolve.engine.models.chat import ChatModel  # openai takes most of a second

            assert isinstance(self._endpoint, Endpoint)
            self._chat = ChatModel(self._endpoint, self._settings, self._plan)
        return self._chat

    async def reply(self, request: ModelRequest) -> Reply:
        try:
            return await self.open().reply(request)
        except NoKey as error:
            raise FatalProviderError(str(error)) from error

    async def close(self) -> None:
        if self._chat:
            await self._chat.close()
