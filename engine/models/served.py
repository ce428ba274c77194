"""A served model that is opened only if needed: a finished run takes no key and no client."""

from typing import TYPE_CHECKING

from upsolve.data.config import ExecutionOptions, RunConfig
from upsolve.data.runs import Reply
from upsolve.engine.models.base import FatalProviderError, ModelRequest
from upsolve.engine.models.providers import Endpoint, NoKey, check_url, endpoint_for, split_model

if TYPE_CHECKING:
    from upsolve.engine.models.remote import RemoteModel


class ServedModel:
    def __init__(self, config: RunConfig, execution: ExecutionOptions, api_key: str) -> None:
        self._config, self._execution = config, execution
        self._remote: RemoteModel | None = None
        self._endpoint: Endpoint | NoKey
        for replica in execution.replicas:
            check_url(replica)
        try:
            self._endpoint = endpoint_for(config.model, execution.base_url, api_key)
        except NoKey as error:
            self._endpoint = error

    @property
    def urls(self) -> set[str]:
        provider = split_model(self._config.model)[0]
        return set(map(provider.url, (self._execution.base_url, *self._execution.replicas)))

    def require_key(self) -> None:
        if isinstance(self._endpoint, NoKey):
            raise self._endpoint

    def open(self) -> "RemoteModel":
        self.require_key()
        if not self._remote:
            from upsolve.engine.models.remote import RemoteModel  # slow to import

            assert isinstance(self._endpoint, Endpoint)
            self._remote = RemoteModel(self._endpoint, self._config, self._execution)
        return self._remote

    async def reply(self, request: ModelRequest) -> Reply:
        try:
            return await self.open().reply(request)
        except NoKey as error:
            raise FatalProviderError(str(error)) from error

    async def close(self) -> None:
        if self._remote:
            await self._remote.close()
