"""A LangChain chat model that gives scripted answers."""

from langchain_core.language_models.fake_chat_models import GenericFakeChatModel


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self
