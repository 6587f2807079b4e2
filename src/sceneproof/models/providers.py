"""One attempt at a call, through the provider's own client. This needs the `models` extra."""

import asyncio
import warnings
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from typing import Any

from pydantic_ai import messages
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings as RequestSettings
from pydantic_ai.tools import ToolDefinition

from sceneproof.basics.wording import storable
from sceneproof.models.messages import Ending, Question, Reply
from sceneproof.models.settings import ModelSettings, OutputMode

_NO_KEY = "not-needed"
"""Given none, a client would look for the provider's key by itself."""
_REPLY = "reply"
_ENDINGS: dict[str | None, Ending] = {"length": "cut_off", "content_filter": "declined"}


def connect(settings: ModelSettings, key: str | None) -> Model:
    """Each client takes a second to import, so only the one in use is."""
    (provider, name), url, key = settings.route, settings.base_url, key or _NO_KEY
    if provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicModel(name, provider=AnthropicProvider(api_key=key, base_url=url))
    if provider == "gemini":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        return GoogleModel(name, provider=GoogleProvider(api_key=key, base_url=url))
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    # Compatible servers all read `max_tokens`; some ignore its newer name, and never stop.
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False) if url else None
    return OpenAIChatModel(name, provider=OpenAIProvider(url, key), profile=profile)


def attempt(model: Model, settings: ModelSettings, question: Question, most_tokens: int) -> Reply:
    """Raises what pydantic-ai or the client raises."""
    request = _request(model, settings, question, most_tokens)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # They advise on pydantic-ai's own API.
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:  # As in a notebook, whose loop cannot be entered twice.
            with ThreadPoolExecutor(1) as pool:
                return pool.submit(asyncio.run, request).result()
        return asyncio.run(request)


async def _request(
    model: Model, settings: ModelSettings, question: Question, most_tokens: int
) -> Reply:
    content: list[messages.UserContent] = [
        *map(_picture, question.images),
        storable(question.text),
    ]
    request = messages.ModelRequest(
        [messages.UserPromptPart(content)], instructions=storable(question.instructions)
    )
    options = RequestSettings(
        max_tokens=most_tokens,
        max_retries=0,
        timeout=settings.timeout,
        request_timeout=settings.timeout,
        cache={"messages": False},  # Only the instructions are ever sent twice.
    )
    async with model:
        response = await model_request(
            model,
            [request],
            model_settings=options,
            model_request_parameters=_parameters(question, settings.output),
        )
    calls = response.tool_calls
    text = calls[0].args if calls else response.text
    return Reply(
        calls[0].args_as_json_str() if isinstance(text, dict) else text or "",
        response.usage.input_tokens,
        response.usage.output_tokens,
        _ENDINGS.get(response.finish_reason, "complete"),
    )


def _parameters(question: Question, mode: OutputMode) -> ModelRequestParameters:
    if question.schema is None or mode == "text":
        return ModelRequestParameters()
    schema = deepcopy(dict(question.schema))
    if mode == "tool":
        tool = ToolDefinition(
            name=_REPLY,
            description="Give your reply.",
            parameters_json_schema=schema,
            kind="output",
        )
        return ModelRequestParameters(
            output_mode="tool", output_tools=[tool], allow_text_output=False
        )
    if mode == "native":
        schema = _without_lengths(schema)
    return ModelRequestParameters(
        output_mode=mode, output_object=OutputObjectDefinition(schema, _REPLY)
    )


def _without_lengths(schema: Any) -> Any:
    """Given a long `maxLength`, llama.cpp drops the whole grammar and tells only its log."""
    if isinstance(schema, list):
        return [_without_lengths(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_lengths(value)
        for key, value in schema.items()
        if not (key == "maxLength" and isinstance(value, int))
    }


def _picture(data: bytes) -> messages.BinaryContent:
    kind = "image/jpeg" if data.startswith(b"\xff\xd8") else "image/png"
    return messages.BinaryContent(data, media_type=kind)
