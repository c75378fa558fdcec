"""A conversation as the text that a chat model expects."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from trustbook.errors import UsageError
from trustbook.models.failures import cause_of

Message = Mapping[str, str]


def chat_text(tokenizer: Any, messages: Sequence[Message], **options: Any) -> str:
    """Where the template refuses or drops a system message, that opens the next one."""
    first, *rest = messages
    if first["role"] == "system" and rest:
        with suppress(UsageError):
            if first["content"].strip() in (text := _apply(tokenizer, messages, options)):
                return text
        joined = f"{first['content']}\n\n{rest[0]['content']}"
        messages = [{**rest[0], "content": joined}, *rest[1:]]
    return _apply(tokenizer, messages, options)


def _apply(tokenizer: Any, messages: Sequence[Message], options: Mapping[str, Any]) -> str:
    try:
        return tokenizer.apply_chat_template(list(messages), tokenize=False, **options)
    except Exception as error:  # a template is a program, and can raise anything
        raise UsageError(
            f"The chat template of {tokenizer.name_or_path} does not work: {cause_of(error)}"
        ) from error
