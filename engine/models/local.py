"""Local weights through transformers. Requests that wait together are answered as one batch."""

import asyncio
import functools
import logging
import threading
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from upsolve.data.config import RunConfig
from upsolve.data.errors import UpsolveError
from upsolve.data.extras import require_extra
from upsolve.data.messages import assistant
from upsolve.data.runs import Reply
from upsolve.data.text import storable
from upsolve.engine.models.base import (
    Cause,
    FatalProviderError,
    ModelRequest,
    Rejected,
    RequestFailed,
    before_stops,
)
from upsolve.engine.models.chat_format import chat_messages, completion_prompt

DEFAULT_MAX_TOKENS = 2048
_BATCH_WINDOW_S = 0.05

_log = logging.getLogger(__name__)
_device = threading.Lock()  # one batch at a time, whatever the number of models


class _QueuedRequest(NamedTuple):
    request: ModelRequest
    reply: "asyncio.Future[Reply]"


class LocalModel:
    def __init__(self, name: str, config: RunConfig, batch: int) -> None:
        require_extra("local", f"hf:{name}")
        self._name, self._config, self._batch = name, config, batch
        self._waiting: list[_QueuedRequest] = []
        self._serving: asyncio.Task[None] | None = None
        self._closed = False

    def load(self) -> None:
        """Load the weights. It is slow, so call it after all else has been checked."""
        self._tokenizer, self._model = _load(self._name)
        if not (self._config.completions or self._tokenizer.chat_template):
            raise UpsolveError(
                f"hf:{self._name} has no chat template.", "For a base model, add --completions."
            )

    async def reply(self, request: ModelRequest) -> Reply:
        request.on_start()
        self._waiting.append(entry := _QueuedRequest(request, asyncio.Future()))
        if self._serving is None or self._serving.done():
            self._serving = asyncio.create_task(self._serve())
        return await entry.reply

    async def close(self) -> None:
        self._closed = True
        self._waiting.clear()

    async def _serve(self) -> None:
        import torch

        while True:
            await asyncio.sleep(_BATCH_WINDOW_S)
            if not self._waiting:
                return
            temperature = self._waiting[0].request.temperature(self._config)
            same_temperature = [
                waiting
                for waiting in self._waiting
                if waiting.request.temperature(self._config) == temperature
            ]
            batch = same_temperature[: self._batch]
            outcomes: Sequence[Reply | Exception]
            try:
                outcomes = await asyncio.to_thread(
                    self._answer, [waiting.request for waiting in batch], temperature
                )
            except torch.OutOfMemoryError:
                if len(batch) > 1:
                    self._batch = len(batch) // 2
                    continue
                outcomes = [
                    RequestFailed("The device ran out of memory on this conversation alone.")
                ]
            except Exception as error:  # a template or a setting can raise anything
                outcomes = [
                    FatalProviderError(f"hf:{self._name} cannot answer: {error}") for _ in batch
                ]
            for waiting, outcome in zip(batch, outcomes, strict=True):
                if isinstance(outcome, Exception) and not waiting.reply.done():
                    waiting.reply.set_exception(outcome)
                elif isinstance(outcome, Reply) and not waiting.reply.done():
                    waiting.reply.set_result(outcome)
            self._waiting = [waiting for waiting in self._waiting if not waiting.reply.done()]

    def _answer(
        self, requests: list[ModelRequest], temperature: float | None
    ) -> list[Reply | Rejected]:
        with _device:
            model_config = self._model.config.get_text_config()
            context = getattr(model_config, "max_position_embeddings", None) or 1 << 30
            max_tokens = self._config.max_tokens or DEFAULT_MAX_TOKENS
            prompts = [self._encode(request) for request in requests]
            # Prompts are padded to one length, so a batch has only the room of its longest.
            groups: dict[int, list[int]] = {}
            for number, prompt in enumerate(prompts):
                room = min(max_tokens, context - len(prompt))
                if room == max_tokens or (room > 0 and not requests[number].shorter()):
                    groups.setdefault(room, []).append(number)
            replies: list[Reply | Rejected] = [
                Rejected(Cause.TOO_LONG, f"{len(prompt):,} tokens, for a context of {context:,}")
                for prompt in prompts
            ]
            for room, numbers in groups.items():
                generated = self._generate([prompts[n] for n in numbers], room, temperature)
                for number, reply in zip(numbers, generated, strict=True):
                    replies[number] = reply
            return replies

    def _encode(self, request: ModelRequest) -> list[int]:
        if self._config.completions:
            text = completion_prompt(request.messages, self._config)
            return list(self._tokenizer(text)["input_ids"])
        text = self._tokenizer.apply_chat_template(
            chat_messages(request.messages, self._config),
            add_generation_prompt=True,
            tokenize=False,
            **self._config.extra_body.get("chat_template_kwargs") or {},
        )
        return list(self._tokenizer(text, add_special_tokens=False)["input_ids"])

    def _generate(
        self, prompts: list[list[int]], room: int, temperature: float | None
    ) -> list[Reply]:
        import torch
        import transformers

        config, tokenizer, started = self._config, self._tokenizer, time.monotonic()
        arguments = {
            "max_new_tokens": room,
            "do_sample": None if temperature is None else temperature > 0,
            "temperature": temperature or None,
            "top_p": config.top_p if temperature != 0 else None,
            # transformers would otherwise cut to the 50 likeliest tokens, as no server does.
            "top_k": 0 if temperature and not self._model.generation_config.top_k else None,
            "stop_strings": list(config.stop) or None,
            "pad_token_id": tokenizer.pad_token_id,
        } | config.extra_body
        arguments.pop("chat_template_kwargs", None)
        inputs = tokenizer.pad({"input_ids": prompts}, return_tensors="pt").to(self._model.device)

        def closed(ids: Any, *_: Any, **__: Any) -> Any:
            return torch.full((len(ids),), self._closed, device=ids.device)

        rows = self._model.generate(
            **inputs,
            **{name: value for name, value in arguments.items() if value is not None},
            tokenizer=tokenizer,
            stopping_criteria=transformers.StoppingCriteriaList([closed]),
        )[:, inputs["input_ids"].shape[1] :].tolist()
        ends = self._model.generation_config.eos_token_id
        ends = {tokenizer.pad_token_id, *(ends if isinstance(ends, list) else [ends])}
        replies = []
        for prompt, row in zip(prompts, rows, strict=True):
            end = next((at for at, token in enumerate(row) if token in ends), len(row))
            text = self._decode(prompt[-4:], row[:end])
            trimmed = before_stops(text, config.stop)
            replies.append(
                Reply(
                    assistant(storable(trimmed)),
                    finish="length" if end == room and trimmed == text else "stop",
                    input_tokens=len(prompt),
                    output_tokens=end,
                    seconds=round(time.monotonic() - started, 3),
                )
            )
        return replies

    def _decode(self, before: list[int], tokens: list[int]) -> str:
        """Decode a continuation. Without `before`, some tokenizers drop its first space."""
        decode = functools.partial(
            self._tokenizer.decode, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        lead, whole = decode(before), decode(before + tokens)
        return str(whole[len(lead) :] if whole.startswith(lead) else decode(tokens))


@functools.lru_cache(maxsize=1)  # the runs of one model share its weights
def _load(name: str) -> tuple[Any, Any]:
    _log.info("Loading %s", name)
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, padding_side="left", trust_remote_code=False
        )
        model = transformers.AutoModelForCausalLM.from_pretrained(
            name, trust_remote_code=False, **_placement()
        )
    except Exception as error:  # each file format has errors of its own
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise UpsolveError(f"hf:{name} could not be loaded: {cause}") from error
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer, model


def _placement() -> dict[str, object]:
    import torch

    if torch.cuda.is_available() or torch.backends.mps.is_available():
        return {"device_map": "auto", "dtype": "auto"}
    return {"dtype": torch.float32}  # most processors are slow at half precision
